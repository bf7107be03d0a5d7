#include "node/recovery/in_gdb/loader.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/recovery/in_gdb/elf_sections.h"
#include "node/recovery/in_gdb/wanted_loads.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum {
    MAX_LIBRARIES = 8192,
    MAX_ENTRIES = 4096, // Of program headers, and of the dynamic section.
};

typedef struct {
    uint64_t address;
    struct link_map map; // Its pointers are the process's.
    bool is_wanted, is_mpis;
} Library;

RkLoaderLink *rk_loader_link_open(void)
{
    const char *path = g_getenv(RK_LOADER_LINK_VARIABLE);
    rk_autofd int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *link = mmap(NULL, sizeof(RkLoaderLink), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return link == MAP_FAILED ? NULL : link;
}

// Returns the address of the program's dynamic section, or 0.
static uint64_t find_dynamic_section(const RkArea *area, pid_t tid)
{
    uint64_t headers = rk_proc_auxv(tid, AT_PHDR), count = rk_proc_auxv(tid, AT_PHNUM);
    uint64_t bias = 0, dynamic = 0;
    Elf64_Phdr header;
    for (size_t i = 0; i < MIN(count, MAX_ENTRIES) &&
                       rk_area_read(area, headers + i * sizeof header, &header, sizeof header);
         i++) {
        bias = header.p_type == PT_PHDR ? headers - header.p_vaddr : bias;
        dynamic = header.p_type == PT_DYNAMIC ? header.p_vaddr : dynamic;
    }
    return dynamic ? bias + dynamic : 0;
}

// Returns false if the program has no place for the address, which is 0 until the loader starts.
static bool find_r_debug(const RkArea *area, pid_t tid, uint64_t *address)
{
    uint64_t section = rk_proc_auxv(tid, AT_BASE) ? find_dynamic_section(area, tid) : 0;
    Elf64_Dyn entry;
    for (size_t i = 0; section && i < MAX_ENTRIES &&
                       rk_area_read(area, section + i * sizeof entry, &entry, sizeof entry) &&
                       entry.d_tag != DT_NULL;
         i++) {
        if (entry.d_tag == DT_DEBUG) {
            *address = entry.d_un.d_ptr;
            return true;
        }
    }
    return false;
}

// A probe's note has its address, two more addresses, and then its provider and its name.
static bool is_probe(RkSection note, const char *name)
{
    size_t at = 3 * sizeof(uint64_t) + sizeof "rtld";
    return note.size > at + strlen(name) && memcmp(note.bytes + at, name, strlen(name) + 1) == 0;
}

static void find_probes(RkLoader *loader, pid_t tid, uint64_t base)
{
    g_autoptr(RkMaps) maps = rk_maps_read(tid);
    const RkMapping *mapping = rk_maps_find(maps, loader->hook);
    g_autoptr(GMappedFile) file = mapping && mapping->path && !mapping->deleted
                                      ? rk_elf_sections_open(tid, mapping->path)
                                      : NULL;
    RkSection notes = file ? rk_elf_sections_find(file, ".note.stapsdt") : (RkSection){0}, note;
    while (rk_elf_sections_take_note(&notes, &note)) {
        GArray *probes = is_probe(note, "reloc_complete")   ? loader->load_probes
                         : is_probe(note, "unmap_complete") ? loader->unload_probes
                                                            : NULL;
        if (probes) {
            uint64_t address;
            memcpy(&address, note.bytes, sizeof address);
            address += base;
            g_array_append_val(probes, address);
        }
    }
}

RkLoader *rk_loader_find(const RkArea *area, pid_t tid)
{
    RkLoader loader = {0};
    struct r_debug debug = {0};
    if (find_r_debug(area, tid, &loader.r_debug) &&
        !rk_area_read(area, loader.r_debug, &debug, sizeof debug)) {
        return NULL;
    }
    loader.hook = debug.r_brk;
    loader.load_probes = g_array_new(false, false, sizeof(uint64_t));
    loader.unload_probes = g_array_new(false, false, sizeof(uint64_t));
    loader.muted = g_array_new(false, false, sizeof(uint64_t));
    loader.libraries = g_array_new(false, false, sizeof(Library));
    if (loader.hook) {
        find_probes(&loader, tid, debug.r_ldbase);
    }
    return g_memdup2(&loader, sizeof loader);
}

void rk_loader_free(RkLoader *loader)
{
    if (loader) {
        if (loader->slot) {
            loader->slot->pid = 0;
        }
        g_array_unref(loader->load_probes);
        g_array_unref(loader->unload_probes);
        g_array_unref(loader->muted);
        g_array_unref(loader->libraries);
        g_free(loader);
    }
}

static bool contains(const GArray *addresses, uint64_t address)
{
    RK_FOREACH_VALUE (const uint64_t, item, addresses) {
        if (*item == address) {
            return true;
        }
    }
    return false;
}

RkLoaderSite rk_loader_site_at(const RkLoader *loader, uint64_t pc)
{
    return !loader || !loader->hook              ? RK_LOADER_NO_SITE
           : pc == loader->hook                  ? RK_LOADER_HOOK
           : contains(loader->load_probes, pc)   ? RK_LOADER_LOAD_PROBE
           : contains(loader->unload_probes, pc) ? RK_LOADER_UNLOAD_PROBE
                                                 : RK_LOADER_NO_SITE;
}

bool rk_loader_is_changing(RkLoader *loader, const RkArea *area)
{
    struct r_debug debug;
    if (!rk_area_read(area, loader->r_debug, &debug, sizeof debug) ||
        debug.r_state == RT_CONSISTENT) {
        return false;
    }
    loader->only_adds = debug.r_state == RT_ADD;
    return true;
}

void rk_loader_forget_libraries(RkLoader *loader)
{
    g_array_set_size(loader->libraries, 0);
}

// Reads the entries of all @libraries again in one call. Returns how many could be read.
static size_t read_again(const GArray *libraries, pid_t tid, struct link_map *maps)
{
    size_t count = MIN(libraries->len, IOV_MAX);
    struct iovec local = {maps, count * sizeof *maps}, remote[IOV_MAX];
    for (size_t i = 0; i < count; i++) {
        remote[i] = (struct iovec){GSIZE_TO_POINTER(g_array_index(libraries, Library, i).address),
                                   sizeof *maps};
    }
    ssize_t size = process_vm_readv(tid, &local, 1, remote, count, 0);
    return size > 0 ? size / sizeof *maps : 0;
}

// The same when libraries have only been appended, which changes no entry but the last.
static size_t copy_all_but_last(const GArray *libraries, struct link_map *maps)
{
    size_t count = 0;
    for (; count + 1 < MIN(libraries->len, IOV_MAX); count++) {
        maps[count] = g_array_index(libraries, Library, count).map;
    }
    return count;
}

static void judge(Library *library, const RkArea *area, pid_t tid, const RkLoaderLink *link)
{
    char path[PATH_MAX] = {0};
    // The program and the vDSO come with no path. gdb knows them from the start.
    library->is_wanted =
        pread(area->memory, path, sizeof path - 1, (off_t)library->map.l_name) <= 0 ||
        (*path && !g_str_has_prefix(path, "linux-vdso.") && rk_load_is_wanted(link, tid, path));
    library->is_mpis = rk_text_matches(rk_text_basename(path), link->mpi_libraries);
}

// The loader appends to its list, so the libraries that remain keep their order.
static size_t find_from(const GArray *libraries, size_t index, uint64_t address)
{
    while (index < libraries->len && g_array_index(libraries, Library, index).address != address) {
        index++;
    }
    return index;
}

static size_t count_wanted(const GArray *libraries)
{
    size_t count = 0;
    RK_FOREACH_VALUE (const Library, library, libraries) {
        count += library->is_wanted;
    }
    return count;
}

bool rk_loader_has_wanted_change(RkLoader *loader, const RkArea *area, pid_t tid,
                                 const RkLoaderLink *link)
{
    uint32_t generation = link->generation;
    g_autoptr(GArray) before = loader->libraries;
    g_array_set_size(before, generation == loader->generation ? before->len : 0);
    loader->generation = generation;
    loader->libraries = g_array_sized_new(false, false, sizeof(Library), before->len + 1);
    struct link_map maps[IOV_MAX];
    size_t n_read =
        loader->only_adds ? copy_all_but_last(before, maps) : read_again(before, tid, maps);
    size_t next = 0;
    loader->only_adds = loader->is_starting_mpi = false;
    struct r_debug debug;
    if (!rk_area_read(area, loader->r_debug, &debug, sizeof debug)) {
        return true;
    }
    // From version 2 on there are the lists of dlmopen() too, which are left to gdb.
    bool has_changed = debug.r_version > 1 || (before->len == 0 && link->wanted > RK_LOADS_USERS);
    for (Library library = {(uintptr_t)debug.r_map}; library.address;
         library.address = (uintptr_t)library.map.l_next) {
        size_t index = find_from(before, next, library.address);
        if (index < n_read) {
            library.map = maps[index];
        } else if (loader->libraries->len == MAX_LIBRARIES ||
                   !rk_area_read(area, library.address, &library.map, sizeof library.map)) {
            return true;
        }
        const Library *known = index < before->len ? &g_array_index(before, Library, index) : NULL;
        if (known && known->map.l_ld == library.map.l_ld) {
            library.is_wanted = known->is_wanted;
            next = index + 1;
        } else {
            judge(&library, area, tid, link);
            loader->is_starting_mpi |= library.is_mpis && (before->len > 0 || !library.map.l_next);
            has_changed |= library.is_wanted && before->len > 0;
        }
        g_array_append_val(loader->libraries, library);
    }
    size_t n_wanted = loader->n_wanted;
    loader->n_wanted = count_wanted(loader->libraries);
    return has_changed || n_wanted != loader->n_wanted;
}
