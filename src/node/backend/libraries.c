#include "node/backend/libraries.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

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
