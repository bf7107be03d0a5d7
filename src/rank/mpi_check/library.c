#include "rank/mpi_check/library.h"

RkLibrary rk_mpi;

static const RkLibrary constants[] = {
    [RK_ABI_OPEN_MPI] = {.in_place = 1,
                         .mode_nosucceed = 16,
                         .lock_shared = 2,
                         .thread_levels = {0, 1, 2, 3}},
    [RK_ABI_MPICH] = {.in_place = UINTPTR_MAX,
                      .op_null = 0x18000000,
                      .op_replace = 0x5800000d,
                      .op_none = 0x5800000e,
                      .window_null = 0x20000000,
                      .tag_ub_key = 0x64400001,
                      .mode_nosucceed = 16384,
                      .lock_shared = 235,
                      .thread_levels = {0, 1, 2, 3}},
    [RK_ABI_STANDARD] = {.in_place = 1,
                         .op_null = 0x20,
                         .op_replace = 0x3c,
                         .op_none = 0x3d,
                         .window_null = 0x110,
                         .tag_ub_key = 501,
                         .mode_nosucceed = 16384,
                         .lock_shared = 302,
                         .thread_levels = {0, 1024, 2048, 4096}},
};

// The program may hold its own copy of a variable, which the library then uses too.
RkWord rk_library_find_variable(const char *name, const void *caller)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    return (RkWord)(address ? address : rk_abi_find_next(name, caller));
}

bool rk_library_detect(const void *caller)
{
    RkAbi abi;
    if (!rk_abi_detect(&abi, caller)) {
        return false;
    }
    rk_mpi = constants[abi.kind];
    rk_mpi.abi = abi;
    if (abi.kind == RK_ABI_OPEN_MPI) {
        rk_mpi.op_null = rk_library_find_variable("ompi_mpi_op_null", caller);
        rk_mpi.op_replace = rk_library_find_variable("ompi_mpi_op_replace", caller);
        rk_mpi.op_none = rk_library_find_variable("ompi_mpi_op_no_op", caller);
        rk_mpi.window_null = rk_library_find_variable("ompi_mpi_win_null", caller);
    }
#define FIND(field, name) (rk_mpi.field = rk_abi_find_next("PMPI_" #name, caller))
    FIND(type_get_envelope_c, Type_get_envelope_c);
    FIND(type_get_contents_c, Type_get_contents_c);
    return abi.type_get_name && FIND(initialized, Initialized) &&
           FIND(comm_get_attr, Comm_get_attr) && FIND(type_get_extent, Type_get_extent_x) &&
           FIND(type_get_true_extent, Type_get_true_extent_x) &&
           FIND(type_get_envelope, Type_get_envelope) &&
           FIND(type_get_contents, Type_get_contents) && FIND(type_free, Type_free) &&
           FIND(unpack, Unpack) && FIND(test_cancelled, Test_cancelled) &&
           FIND(win_get_group, Win_get_group) && FIND(comm_create_keyval, Comm_create_keyval) &&
           FIND(comm_set_attr, Comm_set_attr);
}

void rk_library_start(void)
{
    const RkAbi *abi = &rk_mpi.abi;
    int *tag_ub = NULL, has_tag_ub = 0, provided = 0;
    abi->comm_rank(abi->comm_world, &rk_mpi.rank);
    abi->comm_size(abi->comm_world, &rk_mpi.size);
    abi->comm_group(abi->comm_world, &rk_mpi.world_group);
    rk_mpi.comm_get_attr(abi->comm_world, rk_mpi.tag_ub_key, &tag_ub, &has_tag_ub);
    rk_mpi.tag_ub = has_tag_ub ? *tag_ub : INT32_MAX;
    abi->query_thread(&provided);
    rk_mpi.level = RK_PROVIDED_SINGLE;
    while (rk_mpi.level < RK_PROVIDED_MULTIPLE && provided > rk_mpi.thread_levels[rk_mpi.level]) {
        rk_mpi.level++;
    }
}

static int copy_nothing(RkWord comm, int key, void *data, void *value, void *copy, int *is_copied)
{
    (void)comm, (void)key, (void)data, (void)value, (void)copy;
    *is_copied = 0;
    return 0;
}

// Attributes are deleted newest first. MPICH deletes those of MPI_COMM_WORLD after those of
// MPI_COMM_SELF, and Open MPI never does.
void rk_library_call_at_close(RkDeleteFunc *func)
{
    const RkAbi *abi = &rk_mpi.abi;
    int key = 0;
    if (rk_mpi.comm_create_keyval(copy_nothing, func, &key, NULL) == 0) {
        rk_mpi.comm_set_attr(abi->kind == RK_ABI_OPEN_MPI ? abi->comm_self : abi->comm_world, key,
                             NULL);
    }
}

// The old function ends the job if it is asked about a datatype with large counts.
RkEnvelope rk_library_read_envelope(RkWord type)
{
    RkEnvelope large = {0};
    if (rk_mpi.type_get_envelope_c) {
        rk_mpi.type_get_envelope_c(type, &large.n_integers, &large.n_addresses, &large.n_counts,
                                   &large.n_types, &(int){0});
        return large;
    }
    int n_integers = 0, n_addresses = 0, n_types = 0;
    rk_mpi.type_get_envelope(type, &n_integers, &n_addresses, &n_types, &(int){0});
    return (RkEnvelope){n_integers, n_addresses, 0, n_types};
}
