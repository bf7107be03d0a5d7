#include "node/backend/libraries.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/target/maps.h"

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

const char *rk_library_path_at(const RkInferior *inferior, uint64_t address)
{
    const RkLibrary *library = rk_library_at(inferior, address);
    return library ? library->path : inferior->instance->program;
}

bool rk_library_is_preload(const RkLibrary *library)
{
    return g_str_has_prefix(rk_text_basename(library->path), "librankle-preload.");
}

bool rk_library_find_bias(const RkInferior *inferior, const RkLibrary *library,
                          const RkBinary *binary, uint64_t *bias)
{
    g_autoptr(RkMaps) maps = rk_maps_read(inferior->pid);
    const RkMapping *mapping = library ? rk_maps_find(maps, library->end - 1) : NULL;
    g_autofree char *real = realpath(binary->path, NULL);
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
