#include "rank/replay/system/real.h"

#include "rank/preload/abi.h"
#include "rank/preload/loaded_objects.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *name;
    bool is_past_own;
    void *function;
} Search;

static bool find_definition(const RkObject *object, void *data)
{
    Search *search = data;
    const ElfW(Sym) *symbol =
        search->is_past_own ? rk_object_find_symbol(object, search->name) : NULL;
    search->is_past_own |= rk_object_find_segment(object, PT_LOAD, (uintptr_t)rk_real_find) != NULL;
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC) {
        search->function = (void *)(object->info->dlpi_addr + symbol->st_value);
    }
    return symbol != NULL;
}

void *rk_real_find(void **slot, const char *name)
{
    int saved_errno = errno;
    Search search = {name};
    rk_objects_visit(find_definition, &search);
    // Only the loader can resolve an indirect function, such as time().
    void *function = search.function ? search.function : dlsym(RTLD_NEXT, name);
    __atomic_store_n(slot, function, __ATOMIC_RELAXED);
    errno = saved_errno;
    return function;
}

// The code of the libraries that the program has started with.
static struct {
    const char *name;
    uintptr_t start, end;
} libraries[] = {{"librankle-preload.so"},
                 {"librankle-heap.so"},
                 {"librankle-gpu-dumps.so"},
                 // Intel's reads the environment from /proc when it first copies a string. That may
                 // be inside MPI_Init, which a replay does not run.
                 {"/libmpifort.so"},
                 {"libgfortran"}};

enum {
    N_LIBRARIES = sizeof libraries / sizeof *libraries,
    FORTRAN_RUNTIME = N_LIBRARIES - 1,
};

static bool note_library(const RkObject *object, void *unused)
{
    (void)unused;
    const struct dl_phdr_info *info = object->info;
    size_t i = 0;
    while (i < N_LIBRARIES && !(info->dlpi_name && strstr(info->dlpi_name, libraries[i].name))) {
        i++;
    }
    for (const ElfW(Phdr) *part = info->dlpi_phdr;
         i < N_LIBRARIES && part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            libraries[i].start = info->dlpi_addr + part->p_vaddr;
            libraries[i].end = libraries[i].start + part->p_memsz;
        }
    }
    return false;
}

// Returns N_LIBRARIES if it is in none.
static size_t find_library(const void *address)
{
    static bool has_looked;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)) {
        rk_objects_visit(note_library, NULL);
        __atomic_store_n(&has_looked, true, __ATOMIC_RELEASE);
    }
    size_t i = 0;
    while (i < N_LIBRARIES &&
           ((uintptr_t)address < libraries[i].start || (uintptr_t)address >= libraries[i].end)) {
        i++;
    }
    return i;
}

bool rk_is_support_code(const void *address)
{
    return find_library(address) < FORTRAN_RUNTIME || rk_abi_is_ucx_support(address);
}

bool rk_is_fortran_runtime(const void *address)
{
    return find_library(address) == FORTRAN_RUNTIME;
}

static bool is_openmp_at(const RkObject *object, void *address)
{
    return object->position > 0 && rk_object_find_segment(object, PT_LOAD, (uintptr_t)address) &&
           rk_object_find_symbol(object, "omp_get_max_threads");
}

bool rk_is_openmp(const void *address)
{
    return rk_objects_visit(is_openmp_at, (void *)address);
}
