#include "rank/preload/abi.h"

#include "rank/preload/loaded_objects.h"
#include "rank/preload/next_function.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static const RkAbi open_mpi_abi = {
    .kind = RK_ABI_OPEN_MPI,
    .handle_mask = UINTPTR_MAX,
    .any_source = -1,
    .any_tag = -1,
    .proc_null = -2,
    .thread_multiple = 3,
    .lock_exclusive = 1,
    .mode_nocheck = 1,
    .cart = 1,
    .graph = 2,
    .dist_graph = 3,
    .status_bytes = 24,
};

static const RkAbi mpich_abi = {
    .kind = RK_ABI_MPICH,
    .handle_mask = UINT32_MAX,
    .comm_world = 0x44000000,
    .comm_self = 0x44000001,
    .comm_null = 0x04000000,
    .request_null = 0x2c000000,
    .datatype_null = 0x0c000000,
    .status_ignore = 1,
    .any_source = -2,
    .any_tag = -1,
    .proc_null = -1,
    .thread_multiple = 3,
    .group_null = 0x08000000,
    .reductions = {0, 0x58000001, 0x58000002, 0x58000003, 0x58000004, 0x58000005, 0x58000006,
                   0x58000007, 0x58000008, 0x58000009, 0x5800000a, 0x5800000b, 0x5800000c},
    .lock_exclusive = 234,
    .mode_nocheck = 1024,
    .cart = 2,
    .graph = 1,
    .dist_graph = 3,
    .status_bytes = 20,
    .source_offset = 8,
};

static const RkAbi standard_abi = {
    .kind = RK_ABI_STANDARD,
    .handle_mask = UINTPTR_MAX,
    .comm_world = 0x101,
    .comm_self = 0x102,
    .comm_null = 0x100,
    .request_null = 0x180,
    .datatype_null = 0x200,
    .any_source = -1,
    .any_tag = -2,
    .proc_null = -3,
    .thread_multiple = 4096,
    .group_null = 0x108,
    .reductions = {0, 0x23, 0x22, 0x21, 0x24, 0x30, 0x28, 0x31, 0x29, 0x32, 0x2a, 0x38, 0x39},
    .lock_exclusive = 301,
    .mode_nocheck = 1024,
    .cart = 211,
    .graph = 212,
    .dist_graph = 213,
    .status_bytes = 32,
};

/** A field of RkAbi that holds a symbol's address. A table ends with a NULL name. */
typedef struct {
    const char *name;
    size_t offset;
} Import;

static const Import open_mpi_handles[] = {
    {"ompi_mpi_comm_world", offsetof(RkAbi, comm_world)},
    {"ompi_mpi_comm_self", offsetof(RkAbi, comm_self)},
    {"ompi_mpi_comm_null", offsetof(RkAbi, comm_null)},
    {"ompi_request_null", offsetof(RkAbi, request_null)},
    {"ompi_mpi_datatype_null", offsetof(RkAbi, datatype_null)},
    {NULL},
};

#define IMPORT_REDUCTION(NAME, name)                                                               \
    {"ompi_mpi_op_" #name, offsetof(RkAbi, reductions[RK_REDUCTION_##NAME])},
static const Import open_mpi_details[] = {
    {"ompi_mpi_group_null", offsetof(RkAbi, group_null)},
    RK_REDUCTIONS(IMPORT_REDUCTION){NULL},
};

// Importing stops at the first that is missing.
static const Import optional_queries[] = {
    {"PMPI_Type_get_name", offsetof(RkAbi, type_get_name)},
    {"PMPI_Topo_test", offsetof(RkAbi, topo_test)},
    {"PMPI_Cartdim_get", offsetof(RkAbi, cartdim_get)},
    {"PMPI_Cart_shift", offsetof(RkAbi, cart_shift)},
    {"PMPI_Graph_neighbors_count", offsetof(RkAbi, graph_neighbors_count)},
    {"PMPI_Graph_neighbors", offsetof(RkAbi, graph_neighbors)},
    {"PMPI_Dist_graph_neighbors_count", offsetof(RkAbi, dist_graph_neighbors_count)},
    {"PMPI_Dist_graph_neighbors", offsetof(RkAbi, dist_graph_neighbors)},
    {NULL},
};

static const Import queries[] = {
    {"PMPI_Comm_rank", offsetof(RkAbi, comm_rank)},
    {"PMPI_Comm_size", offsetof(RkAbi, comm_size)},
    {"PMPI_Comm_test_inter", offsetof(RkAbi, comm_test_inter)},
    {"PMPI_Comm_get_parent", offsetof(RkAbi, comm_get_parent)},
    {"PMPI_Comm_group", offsetof(RkAbi, comm_group)},
    {"PMPI_Comm_remote_group", offsetof(RkAbi, comm_remote_group)},
    {"PMPI_Group_size", offsetof(RkAbi, group_size)},
    {"PMPI_Group_translate_ranks", offsetof(RkAbi, group_translate_ranks)},
    {"PMPI_Group_free", offsetof(RkAbi, group_free)},
    {"PMPI_Type_size_x", offsetof(RkAbi, type_size_x)},
    {"PMPI_Query_thread", offsetof(RkAbi, query_thread)},
    {NULL},
};

void *rk_abi_find_next(const char *name, const void *caller)
{
    void *found = dlsym(RTLD_NEXT, name);
    // An MPI that came with a plug-in, as with mpi4py, is not in the global scope.
    found = found ? found : rk_next_find_from(rk_next_object_of(caller), name);
    // After a tail call, the return address is not in the plug-in.
    for (const struct link_map *map = _r_debug.r_map; map && !found; map = map->l_next) {
        found = rk_next_find_from(map->l_name, name);
    }
    dlerror();
    return found;
}

// A library that translates one interface to another must not pass for the MPI beneath it.
static void *own_symbol(const char *library, const char *name)
{
    void *found = rk_next_find_from(library, name);
    return rk_next_object_of(found) == library ? found : NULL;
}

static bool import(RkAbi *abi, const Import *imports, const char *library, bool variables)
{
    for (; imports->name; imports++) {
        // The program may hold its own copy of a variable, which the library then uses too.
        void *address = variables ? dlsym(RTLD_DEFAULT, imports->name) : NULL;
        address = address ? address : rk_next_find_from(library, imports->name);
        if (!address) {
            return false;
        }
        memcpy((char *)abi + imports->offset, &address, sizeof address);
    }
    return true;
}

static bool choose_constants(RkAbi *abi, const char *library)
{
    // May be called before MPI_Init. It gives -1 in a library built with its native interface.
    int (*get_version)(int *, int *) = own_symbol(library, "PMPI_Abi_get_version");
    int major = -1, minor = -1;
    if (get_version && get_version(&major, &minor) == 0 && major >= 1) {
        *abi = standard_abi;
        return major == 1;
    }
    if (own_symbol(library, "ompi_mpi_comm_world")) {
        *abi = open_mpi_abi;
        import(abi, open_mpi_details, library, true);
        return import(abi, open_mpi_handles, library, true);
    }
    // MPI_DUP_FN expands to this name, so every MPI with MPICH's interface exports it.
    *abi = mpich_abi;
    return own_symbol(library, "MPIR_Dup_fn");
}

// A callback of dl_iterate_phdr(). Returns whether @object is the MPI library.
static int find_code(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    RkAbi *abi = data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)abi->comm_get_parent - start < segment->p_memsz) {
            abi->code_start = start;
            abi->code_bytes = segment->p_memsz;
            return true;
        }
    }
    return false;
}

bool rk_abi_detect(RkAbi *abi, const void *caller)
{
    const char *library = rk_next_object_of(rk_abi_find_next("PMPI_Comm_get_parent", caller));
    bool known = library && choose_constants(abi, library) && import(abi, queries, library, false);
    if (known) {
        import(abi, optional_queries, library, false);
        abi->last_error_code = own_symbol(library, "ompi_mpi_errcode_lastused");
        abi->has_fortran = own_symbol(library, "pmpi_init_");
    }
    dlerror();
    return known && dl_iterate_phdr(find_code, abi);
}

bool rk_abi_owns(const RkAbi *abi, const void *address)
{
    return (uintptr_t)address - abi->code_start < abi->code_bytes;
}

static bool has_prefix(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

// Only these frameworks call MPI's interface. A library of the program's may begin with "mca_" too.
static bool names_component(const char *name)
{
    static const char prefixes[][20] = {"/mca_io_",   "/mca_fcoll_",    "/mca_fbtl_", "/mca_fs_",
                                        "/mca_coll_", "/mca_sharedfp_", "/mca_osc_",  "/mca_topo_",
                                        "/mca_part_", "/libmca_common_"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (has_prefix(name, prefixes[i])) {
            return true;
        }
    }
    return false;
}

static bool names_ucx_support(const char *name)
{
    return has_prefix(name, "/libucm.") || has_prefix(name, "/libucs.");
}

typedef struct {
    uintptr_t address;
    bool (*is_wanted)(const char *name);
} Sought;

// A callback of dl_iterate_phdr(), which is much faster than dladdr(). Returns 0 unless @object
// holds the address, and then a positive number only if its name is wanted.
static int find_library(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    const Sought *sought = data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            sought->address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            const char *name = object->dlpi_name ? strrchr(object->dlpi_name, '/') : NULL;
            return sought->is_wanted(name) ? 1 : -1;
        }
    }
    return 0;
}

/** Each entry is a page of code, with the answer in its lowest bit. */
typedef uintptr_t Answers[4096];

static bool is_in_library(Answers answers, const void *address, bool (*is_wanted)(const char *name))
{
    uintptr_t page = (uintptr_t)address >> 12;
    uintptr_t *entry = &answers[page % (sizeof(Answers) / sizeof *answers)];
    uintptr_t answer = __atomic_load_n(entry, __ATOMIC_RELAXED);
    if (answer >> 1 != page) {
        Sought sought = {(uintptr_t)address, is_wanted};
        answer = page << 1 | (dl_iterate_phdr(find_library, &sought) > 0);
        __atomic_store_n(entry, answer, __ATOMIC_RELAXED);
    }
    return answer & 1;
}

bool rk_abi_is_component(const void *address)
{
    static Answers answers;
    return is_in_library(answers, address, names_component);
}

bool rk_abi_is_ucx_support(const void *address)
{
    static Answers answers;
    return is_in_library(answers, address, names_ucx_support);
}

bool rk_abi_is_predefined_datatype(const RkAbi *abi, RkWord handle)
{
    switch (abi->kind) {
    case RK_ABI_MPICH:
        // The pairs for MPI_MINLOC come apart from the others.
        return handle >> 16 == 0x4c00 || (handle >= 0x8c000000 && handle <= 0x8c000004);
    case RK_ABI_STANDARD:
        return handle > abi->datatype_null && handle < 0x300;
    default:
        return handle != abi->datatype_null && rk_objects_have_symbol_at(handle, "ompi_mpi_");
    }
}
