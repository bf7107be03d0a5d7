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
    const char *path = rk_library_path(inferior, library);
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

typedef enum {
    FILE_IS_USERS = 1 << 0,
    FILE_HAS_CPP = 1 << 1, // Is known of the user's files only.
} FileFacts;

static FileFacts examine(const RkInferior *inferior, const char *path)
{
    static const RkPoolCache by_interned_path = {0};
    GHashTable *known = rk_pool_cache(inferior->pool, &by_interned_path);
    gpointer answer;
    if (!g_hash_table_lookup_extended(known, path, NULL, &answer)) {
        bool is_users = path == inferior->instance->program ||
                        (!rk_module_is_runtime(rk_text_basename(path)) &&
                         !rk_path_is_python_stdlib_module(path) && may_be_users(path));
        bool has_cpp = is_users && (access(path, R_OK) != 0 ||
                                    rk_file_find_symbol(path, "_Z* __gxx_*") != RK_SYMBOL_ABSENT);
        answer = GINT_TO_POINTER((is_users ? FILE_IS_USERS : 0) | (has_cpp ? FILE_HAS_CPP : 0));
        g_hash_table_insert(known, (gpointer)path, answer);
    }
    return GPOINTER_TO_INT(answer);
}

bool rk_file_may_be_users(const RkInferior *inferior, const char *path)
{
    return examine(inferior, path) & FILE_IS_USERS;
}

bool rk_libraries_have_users_cpp(const RkInferior *inferior)
{
    FileFacts all = examine(inferior, inferior->instance->program);
    RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
        all |= examine(inferior, library->path);
    }
    return all & FILE_HAS_CPP;
}

void rk_libraries_read_users(RkInferior *inferior)
{
    bool has_cpp = rk_libraries_have_users_cpp(inferior);
    // The C++ library brings the pretty-printers. MPI's plugins load it into C programs too.
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (!library->has_symbols && (examine(inferior, library->path) & FILE_IS_USERS ||
                                      (has_cpp && rk_text_matches(rk_text_basename(library->path),
                                                                  "libstdc++.* libc++.*")))) {
            inferior->backend->inspect->read_symbols(inferior, library);
        }
    }
}
