#include "node/runtimes/cuda_dump.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

enum {
    MAX_CALLS = 1024,
    LAST_BARRIER_SCOPE = 5,
    // The sizes of the entries in the oldest drivers. Later drivers add fields at the end.
    LEAST_GRID_BYTES = 104,
    LEAST_BLOCK_BYTES = 24,
    LEAST_WARP_BYTES = 32,
    LEAST_THREAD_BYTES = 48,
    LEAST_CALL_BYTES = 24,
};

// A full device has nearly a million sections, which is too many for libelf's handles.
typedef struct {
    RkCudaDump *dump;
    char *bytes;
    size_t size;
    uint64_t headers, count;
    GHashTable *calls;  // From a thread's table and entry to its section of calls.
    GHashTable *groups; // A set of RkCudaGroup.
    const char *damage;
} Reader;

static bool is_dump_header(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_type == ET_CORE &&
           header->e_machine == EM_CUDA;
}

bool rk_cuda_dump_is_dump(const char *path)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf64_Ehdr header;
    return read(fd, &header, sizeof header) == sizeof header && is_dump_header(&header);
}

// Section 0 is no table, and its bounds are never checked.
static Elf64_Shdr get_section(const Reader *reader, uint64_t index)
{
    Elf64_Shdr section = {0};
    if (index > 0 && index < reader->count) {
        memcpy(&section, reader->bytes + reader->headers + index * sizeof section, sizeof section);
    }
    return section;
}

static uint64_t count_entries(Reader *reader, const Elf64_Shdr *table, size_t least_bytes)
{
    if (table->sh_size > 0 && table->sh_entsize < least_bytes) {
        reader->damage = "a table's entries are too small";
    }
    return table->sh_entsize < least_bytes ? 0 : table->sh_size / table->sh_entsize;
}

// Fields that the driver did not have yet become 0, and those that it has added are ignored.
static void get_entry(const Reader *reader, const Elf64_Shdr *table, uint64_t index, void *entry,
                      size_t bytes)
{
    memset(entry, 0, bytes);
    memcpy(entry, reader->bytes + table->sh_offset + index * table->sh_entsize,
           MIN(bytes, table->sh_entsize));
}

// Returns the table of the @entry that @child belongs to.
static Elf64_Shdr get_parent(Reader *reader, const Elf64_Shdr *child, uint32_t type,
                             size_t least_bytes, void *entry, size_t bytes)
{
    Elf64_Shdr table = get_section(reader, child->sh_link);
    if (table.sh_type == type && child->sh_info < count_entries(reader, &table, least_bytes)) {
        get_entry(reader, &table, child->sh_info, entry, bytes);
    } else if (!reader->damage) {
        reader->damage = "a table belongs to an entry that is not there";
    }
    return table;
}

static gpointer key_of(uint64_t table, uint64_t entry)
{
    return GSIZE_TO_POINTER(table << 32 | entry);
}

static guint hash_key(gconstpointer key)
{
    return (guint)(GPOINTER_TO_SIZE(key) >> 27 ^ GPOINTER_TO_SIZE(key));
}

static guint hash_group(gconstpointer group)
{
    return (guint)g_array_index(((const RkCudaGroup *)group)->addresses, uint64_t, 0);
}

static gboolean groups_equal(gconstpointer first, gconstpointer second)
{
    const RkCudaGroup *a = first, *b = second;
    return a->kernel == b->kernel && a->exception == b->exception && a->fault == b->fault &&
           a->is_running == b->is_running && a->is_at_barrier == b->is_at_barrier &&
           a->addresses->len == b->addresses->len &&
           memcmp(a->addresses->data, b->addresses->data, a->addresses->len * sizeof(uint64_t)) ==
               0;
}

static void group_free(gpointer group)
{
    g_array_unref(((RkCudaGroup *)group)->addresses);
    g_array_unref(((RkCudaGroup *)group)->members);
    g_free(group);
}

static RkCudaGroup *find_group(const Reader *reader, const RkCudaGroup *key)
{
    RkCudaGroup *group = g_hash_table_lookup(reader->groups, key);
    if (!group) {
        group = g_memdup2(key, sizeof *key);
        group->addresses = g_array_copy(key->addresses);
        group->members = g_array_new(false, false, sizeof(RkCudaThread));
        g_ptr_array_add(reader->dump->groups, group);
        g_hash_table_add(reader->groups, group);
    }
    return group;
}

static void read_calls(Reader *reader, uint64_t table, uint64_t thread, GArray *addresses)
{
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->calls, key_of(table, thread)));
    Elf64_Shdr calls = get_section(reader, index);
    uint64_t count = MIN(count_entries(reader, &calls, LEAST_CALL_BYTES), MAX_CALLS);
    g_array_set_size(addresses, 1 + count);
    for (uint64_t i = 0; i < count; i++) {
        RkCudaCallEntry call;
        get_entry(reader, &calls, i, &call, sizeof call);
        g_array_index(addresses, uint64_t, 1 + (call.level < count ? call.level : i)) =
            call.address;
    }
}

static const RkCudaKernel *find_kernel(Reader *reader, uint32_t device, uint64_t id)
{
    RK_FOREACH (const RkCudaKernel, kernel, reader->dump->kernels) {
        if (kernel->device == device && kernel->id == id) {
            return kernel;
        }
    }
    reader->damage = reader->damage ? reader->damage : "a block belongs to no kernel";
    return NULL;
}

static void read_warp(Reader *reader, uint64_t index, const Elf64_Shdr *threads)
{
    RkCudaWarpEntry warp = {0};
    RkCudaBlockEntry block = {0};
    Elf64_Shdr warps =
        get_parent(reader, threads, RK_CUDA_WARPS, LEAST_WARP_BYTES, &warp, sizeof warp);
    Elf64_Shdr blocks =
        get_parent(reader, &warps, RK_CUDA_BLOCKS, LEAST_BLOCK_BYTES, &block, sizeof block);
    uint32_t device =
        get_parent(reader, &blocks, RK_CUDA_SMS, 1, &(RkCudaSmEntry){0}, sizeof(RkCudaSmEntry))
            .sh_info;
    const RkCudaKernel *kernel = find_kernel(reader, device, block.grid);
    bool knows_barriers =
        warps.sh_entsize >= sizeof warp && warp.barrier_scope <= LAST_BARRIER_SCOPE;
    g_autoptr(GArray) addresses = g_array_new(false, true, sizeof(uint64_t));
    for (uint64_t i = 0; kernel && i < count_entries(reader, threads, LEAST_THREAD_BYTES); i++) {
        RkCudaThreadEntry thread;
        get_entry(reader, threads, i, &thread, sizeof thread);
        uint32_t bit = thread.lane < 32 ? UINT32_C(1) << thread.lane : 0;
        if (!(warp.valid & bit)) {
            continue;
        }
        read_calls(reader, index, i, addresses);
        g_array_index(addresses, uint64_t, 0) = thread.address;
        bool is_known = knows_barriers && warp.active & bit;
        RkCudaGroup key = {kernel,
                           device,
                           thread.exception,
                           is_known && warp.barrier_scope == 0,
                           is_known && warp.barrier_scope != 0,
                           thread.exception && warp.has_fault ? warp.fault : 0,
                           addresses};
        g_array_append_vals(find_group(reader, &key)->members,
                            &(RkCudaThread){block.index, thread.index}, 1);
    }
}

static void read_grids(Reader *reader, const Elf64_Shdr *table)
{
    for (uint64_t i = 0; i < count_entries(reader, table, LEAST_GRID_BYTES); i++) {
        RkCudaGridEntry grid;
        get_entry(reader, table, i, &grid, sizeof grid);
        RkCudaKernel kernel = {grid.id, grid.entry, table->sh_info, grid.grid, grid.block};
        g_ptr_array_add(reader->dump->kernels, g_memdup2(&kernel, sizeof kernel));
    }
}

bool rk_cuda_dump_has_fault(const RkCudaDump *dump)
{
    RK_FOREACH (const RkCudaGroup, group, dump->groups) {
        if (group->exception) {
            return true;
        }
    }
    return false;
}

// The warp at fault may have ended before the exception was reported. Its SM remembers it.
static void read_late_exceptions(Reader *reader, const Elf64_Shdr *table)
{
    for (uint64_t i = 0; i < count_entries(reader, table, 1); i++) {
        RkCudaSmEntry sm;
        get_entry(reader, table, i, &sm, sizeof sm);
        if (sm.exception && !rk_cuda_dump_has_fault(reader->dump)) {
            g_autoptr(GArray) addresses = g_array_new(false, true, sizeof(uint64_t));
            uint64_t fault = sm.has_fault ? sm.fault : 0;
            find_group(reader, &(RkCudaGroup){NULL, table->sh_info, sm.exception, .fault = fault,
                                              .addresses = g_array_append_val(addresses, fault)});
        }
    }
}

static void read_first_pass(Reader *reader)
{
    bool has_devices = false;
    for (uint64_t i = 1; i < reader->count && !reader->damage; i++) {
        Elf64_Shdr section = get_section(reader, i);
        has_devices |= section.sh_type == RK_CUDA_DEVICES;
        if (section.sh_offset > reader->size ||
            section.sh_size > reader->size - section.sh_offset) {
            reader->damage = "it is cut short";
        } else if (section.sh_type == RK_CUDA_CALLS) {
            g_hash_table_insert(reader->calls, key_of(section.sh_link, section.sh_info),
                                GSIZE_TO_POINTER(i));
        } else if (section.sh_type == RK_CUDA_GRIDS) {
            read_grids(reader, &section);
        } else if (section.sh_type == RK_CUDA_IMAGE) {
            RkCubin *cubin = rk_cubin_new(reader->bytes + section.sh_offset, section.sh_size);
            if (cubin) {
                g_ptr_array_add(reader->dump->cubins, cubin);
            }
        }
    }
    if (!has_devices && !reader->damage) {
        reader->damage = "it lists no device";
    }
}

static void read_tables(Reader *reader, const Elf64_Ehdr *header)
{
    reader->headers = header->e_shoff;
    uint64_t room =
        header->e_shoff < reader->size ? (reader->size - header->e_shoff) / sizeof(Elf64_Shdr) : 0;
    reader->count = header->e_shnum;
    // A count that is too large for the header stands in section 0.
    if (reader->count == 0 && room > 0) {
        memcpy(&reader->count, reader->bytes + reader->headers + offsetof(Elf64_Shdr, sh_size),
               sizeof reader->count);
    }
    if (header->e_shoff == 0 || reader->count == 0 || reader->count > room) {
        reader->damage = "it is cut short";
        return;
    }
    read_first_pass(reader);
    for (const uint32_t *type = (const uint32_t[]){RK_CUDA_THREADS, RK_CUDA_SMS, 0}; *type;
         type++) {
        for (uint64_t i = 1; i < reader->count && !reader->damage; i++) {
            Elf64_Shdr section = get_section(reader, i);
            if (section.sh_type == *type && *type == RK_CUDA_THREADS) {
                read_warp(reader, i, &section);
            } else if (section.sh_type == *type) {
                read_late_exceptions(reader, &section);
            }
        }
    }
}

RkCudaDump *rk_cuda_dump_open(const char *path, GError **error)
{
    // The mapping is private, and writable only because libelf asks for that.
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    GMappedFile *file = rk_map_fd(fd, path, true, error);
    if (!file) {
        return NULL;
    }
    g_autoptr(RkCudaDump) dump = g_new(RkCudaDump, 1);
    *dump = (RkCudaDump){file, g_ptr_array_new_with_free_func(g_free),
                         g_ptr_array_new_with_free_func(group_free),
                         g_ptr_array_new_with_free_func((GDestroyNotify)rk_cubin_free)};
    g_autoptr(GHashTable) calls = g_hash_table_new(hash_key, NULL),
                          groups = g_hash_table_new(hash_group, groups_equal);
    Reader reader = {dump, g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
                     .calls = calls, .groups = groups};
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)reader.bytes;
    if (reader.size < sizeof *header || !is_dump_header(header)) {
        reader.damage = "it has no header";
    } else {
        read_tables(&reader, header);
    }
    if (reader.damage) {
        g_set_error(
            error, RK_ERROR, RK_ERROR_FORMAT,
            "the GPU dump %s is damaged: %s. Was the disk full, or its process killed early?", path,
            reader.damage);
        return NULL;
    }
    return g_steal_pointer(&dump);
}

void rk_cuda_dump_free(RkCudaDump *dump)
{
    if (dump) {
        g_ptr_array_unref(dump->cubins);
        g_ptr_array_unref(dump->groups);
        g_ptr_array_unref(dump->kernels);
        g_mapped_file_unref(dump->file);
        g_free(dump);
    }
}
