#include "node/control/user_libraries.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/backend/libraries.h"
#include "node/doctor/linkage.h"
#include "node/runtimes/frame_roles.h"

RkDebugInfo *rk_library_find_debug_info(const RkInferior *inferior, uint64_t *address)
{
    const RkLibrary *library = rk_library_at(inferior, *address);
    const char *path = library ? library->path : inferior->instance->program;
    const RkBinary *binary = rk_path_is_system_or_runtime(path) || inferior->instance->has_cores
                                 ? NULL
                                 : rk_binary_cache_open(inferior->pool->binary_cache, path, NULL);
    uint64_t bias;
    if (!binary || !binary->debug_info || !rk_library_find_bias(inferior, library, binary, &bias)) {
        return NULL;
    }
    *address -= bias;
    return binary->debug_info;
}

// A library that the user has built contains debug information, or links to a separate debug file.
// One that we cannot read, as in a container, counts too: the debugger may be able to read it.
static bool may_be_users(const char *path)
{
    return access(path, R_OK) != 0 ||
           rk_file_has_section(path, rk_path_is_system_library(path)
                                         ? ".debug_info"
                                         : ".debug_info .zdebug_info .gnu_debuglink");
}

static bool is_wanted(RkPool *pool, const char *path)
{
    static const RkPoolCache by_interned_path = {0};
    GHashTable *known = rk_pool_cache(pool, &by_interned_path);
    gpointer answer;
    if (!g_hash_table_lookup_extended(known, path, NULL, &answer)) {
        const char *name = rk_text_basename(path);
        answer = GINT_TO_POINTER(rk_text_matches(name, "libstdc++.* libc++.*") ||
                                 (!rk_module_is_runtime(name) && may_be_users(path)));
        g_hash_table_insert(known, (gpointer)path, answer);
    }
    return answer != NULL;
}

void rk_libraries_read_users(RkInferior *inferior)
{
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (!library->has_symbols && is_wanted(inferior->pool, library->path)) {
            inferior->backend->inspect->read_symbols(inferior, library);
        }
    }
}
