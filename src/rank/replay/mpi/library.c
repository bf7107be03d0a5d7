#include "rank/replay/mpi/library.h"

#include "rank/buffers/readable_word.h"
#include "rank/replay/kernel.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

enum {
    PAGE_BITS = 12,
};

RkMpiExtras rk_mpi_extras;

static const RkMpiExtras constants[] = {
    [RK_ABI_OPEN_MPI] = {-4, 0, 2, 0, -1},
    [RK_ABI_MPICH] = {-3, 56, 123, 121, -49767, .byte = 0x4c00010d},
    [RK_ABI_STANDARD] = {-4, 12, 16, 17, 19, .byte = 0x247},
};

static RkWord read_pointer_variable(const char *name, const void *caller)
{
    RkWord variable = rk_library_find_variable(name, caller);
    return variable ? *(const RkWord *)variable : 0;
}

static void find_variables(RkMpiExtras *extras, const void *caller)
{
    static const char *const fortran_placeholders[] = {
        "mpi_fortran_status_ignore_", "mpi_fortran_statuses_ignore_",
        "mpi_fortran_errcodes_ignore_", "mpi_fortran_unweighted_", "mpi_fortran_weights_empty_"};
    if (rk_mpi.abi.kind == RK_ABI_OPEN_MPI) {
        extras->byte = rk_library_find_variable("ompi_mpi_byte", caller);
        extras->fortran_bottom = rk_library_find_variable("mpi_fortran_bottom_", caller);
        extras->fortran_in_place = rk_library_find_variable("mpi_fortran_in_place_", caller);
        for (size_t i = 0; i < sizeof fortran_placeholders / sizeof *fortran_placeholders; i++) {
            extras->placeholders[i] = rk_library_find_variable(fortran_placeholders[i], caller);
        }
    } else if (rk_mpi.abi.kind == RK_ABI_MPICH) {
        extras->placeholders[0] = read_pointer_variable("MPI_UNWEIGHTED", caller);
        extras->placeholders[1] = read_pointer_variable("MPI_WEIGHTS_EMPTY", caller);
    }
}

bool rk_mpi_detect(const void *caller)
{
    static _Atomic bool is_detected;
    if (!is_detected && rk_library_detect(caller)) {
        RkMpiExtras extras = constants[rk_mpi.abi.kind];
        find_variables(&extras, caller);
        extras.get_elements_x = rk_abi_find_next("PMPI_Get_elements_x", caller);
        extras.comm_remote_size = rk_abi_find_next("PMPI_Comm_remote_size", caller);
        rk_mpi_extras = extras;
        is_detected = extras.get_elements_x && extras.comm_remote_size && rk_mpi.abi.topo_test;
    }
    return is_detected;
}

bool rk_mpi_is_placeholder(RkWord pointer)
{
    for (size_t i = 0; i < sizeof rk_mpi_extras.placeholders / sizeof(RkWord); i++) {
        if (pointer == rk_mpi_extras.placeholders[i]) {
            return true;
        }
    }
    return pointer >> PAGE_BITS == 0;
}

// A page that was readable once is taken to be so still, which saves a system call for most
// arguments. If it has been unmapped since, the program faults here instead of in MPI.
static bool is_page_readable(RkWord address)
{
    static RkWord readable[1024];
    RkWord page = address >> PAGE_BITS, *entry = &readable[page % 1024];
    if (page && *entry != page && rk_word_is_readable((const void *)(page << PAGE_BITS))) {
        *entry = page;
    }
    return page && *entry == page;
}

bool rk_mpi_is_readable(RkWord address, size_t size)
{
    return size == 0 || (is_page_readable(address) && is_page_readable(address + size - 1));
}

// One call tests many pages, but fails before Linux 5.14 and for some devices' memory.
bool rk_mpi_is_all_readable(RkWord address, size_t size)
{
    RkWord first = address >> PAGE_BITS, last = (address + size - 1) >> PAGE_BITS;
    if (size == 0 || last < first || !rk_word_is_readable((const void *)(last << PAGE_BITS)) ||
        !first) {
        return size == 0;
    }
    if (last - first > 2 && rk_kernel(SYS_madvise, first << PAGE_BITS, (last - first) << PAGE_BITS,
                                      MADV_POPULATE_READ) == 0) {
        return true;
    }
    while (first < last && rk_word_is_readable((const void *)(first << PAGE_BITS))) {
        first++;
    }
    return first == last;
}
