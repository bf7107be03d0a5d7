#include "node/backend/libraries.h"

#include "common/base/rooted_path.h"
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/target/maps.h"

#include <sys/stat.h>

RkLibrary *rk_library_at(const RkInferior *inferior, uint64_t address)
{
    // gdb 18 rounds a range out to the segments' alignment, and so over the library's neighbours.
    RkLibrary *narrowest = NULL;
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (address >= library->start && address < library->end &&
            (!narrowest || library->end - library->start < narrowest->end - narrowest->start)) {
            narrowest = library;
        }
    }
    return narrowest;
}

static bool is_file(const char *path, const struct stat *wanted)
{
    struct stat file;
    return stat(path, &file) == 0 && file.st_dev == wanted->st_dev && file.st_ino == wanted->st_ino;
}

// The debugger was started for another program if the process has called exec since. A static
// program always has, since it is held before that.
static const char *find_program(const RkInferior *inferior)
{
    const char *first = inferior->instance->program;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", inferior->pid);
    struct stat running;
    if (inferior->instance->has_cores || stat(link, &running) != 0 || is_file(first, &running)) {
        return first;
    }
    g_autofree char *name = g_file_read_link(link, NULL);
    // In a container, the ranks' copies of one file may be on different devices.
    if (name && g_str_equal(name, rk_path_inside(first)) && rk_path_is_rooted(first)) {
        return first;
    }
    g_autofree char *inside = name ? g_strdup_printf("/proc/%d/root%s", inferior->pid, name) : NULL;
    g_autofree char *path = inside ? rk_path_resolve(inside) : NULL;
    return path && is_file(path, &running) && !rk_path_is_loader(path) ? rk_text_intern(path)
                                                                       : first;
}

const char *rk_library_path(const RkInferior *inferior, const RkLibrary *library)
{
    return library ? library->path : find_program(inferior);
}

const char *rk_library_path_at(const RkInferior *inferior, uint64_t address)
{
    return rk_library_path(inferior, rk_library_at(inferior, address));
}

bool rk_library_is_preload(const RkLibrary *library)
{
    return rk_text_matches(rk_text_basename(library->path),
                           "librankle-preload.* librankle-python.* librankle-heap.*");
}

bool rk_library_find_bias(const RkInferior *inferior, const RkLibrary *library,
                          const RkBinary *binary, uint64_t *bias)
{
    g_autoptr(RkMaps) maps = rk_maps_read(inferior->pid);
    const RkMapping *mapping = library ? rk_maps_find(maps, library->end - 1) : NULL;
    g_autofree char *resolved = rk_path_resolve(binary->path);
    const char *real = rk_path_inside(resolved);
    RK_FOREACH_VALUE (const RkMapping, other, maps->mappings) {
        mapping = other->executable && g_strcmp0(other->path, real) == 0 ? other : mapping;
    }
    const RkMapping *header = mapping ? rk_maps_find_header(maps, mapping) : NULL;
    Dwarf_Addr start = 0;
    dwfl_module_info(binary->module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    *bias = header ? header->start - start : 0;
    // The line tables of a file that has been built again say nothing of this process.
    return header && !header->deleted && g_strcmp0(header->path, real) == 0;
}
