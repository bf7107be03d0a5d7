#include "rank/preload/abi.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static const RkAbi open_mpi_abi = {
    .handle_mask = UINTPTR_MAX,
    .any_source = -1,
    .any_tag = -1,
    .proc_null = -2,
    .thread_multiple = 3,
    .status_bytes = 24,
};

static const RkAbi mpich_abi = {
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
    .status_bytes = 20,
    .source_offset = 8,
};

static const RkAbi standard_abi = {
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

static const char *object_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fname : NULL;
}

// Looks in a loaded object and those that it needs. One that has @name stays loaded for good,
// since the address is kept.
static void *find_from(const char *object, const char *name)
{
    void *handle = object ? dlopen(object, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle && !found) {
        dlclose(handle);
    }
    return found;
}

void *rk_abi_find_next(const char *name, const void *caller)
{
    void *found = dlsym(RTLD_NEXT, name);
    // An MPI that came with a plug-in, as with mpi4py, is not in the global scope.
    found = found ? found : find_from(object_of(caller), name);
    // After a tail call, the return address is not in the plug-in.
    for (const struct link_map *map = _r_debug.r_map; map && !found; map = map->l_next) {
        found = find_from(map->l_name, name);
    }
    dlerror();
    return found;
}

// A library that translates one interface to another must not pass for the MPI beneath it.
static void *own_symbol(const char *library, const char *name)
{
    void *found = find_from(library, name);
    return object_of(found) == library ? found : NULL;
}

static bool import(RkAbi *abi, const Import *imports, const char *library, bool variables)
{
    for (; imports->name; imports++) {
        // The program may hold its own copy of a variable, which the library then uses too.
        void *address = variables ? dlsym(RTLD_DEFAULT, imports->name) : NULL;
        address = address ? address : find_from(library, imports->name);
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
    const char *library = object_of(rk_abi_find_next("PMPI_Comm_get_parent", caller));
    bool known = library && choose_constants(abi, library) && import(abi, queries, library, false);
    dlerror();
    return known && dl_iterate_phdr(find_code, abi);
}

bool rk_abi_owns(const RkAbi *abi, const void *address)
{
    return (uintptr_t)address - abi->code_start < abi->code_bytes;
}
