#include "front_end/replay/unlogged_input.h"

#include "common/base/scoped.h"
#include "front_end/render/replay_text.h"
#include "node/doctor/linkage.h"
#include "node/patcher/outside_input.h"
#include "node/symbols/names.h"

#include <string.h>

static char *describe(const RkBinary *binary, RkInputKind kind, uint64_t address)
{
    Dwarf_Addr bias = 0;
    dwfl_module_getelf(binary->module, &bias);
    const char *symbol = dwfl_module_addrname(binary->module, address + bias);
    const char *language = NULL,
               *name =
                   symbol ? rk_name_shorten(rk_name_from_symbol(symbol, false, &language)) : NULL;
    return rk_outside_input_describe(kind, name, binary->name);
}

GPtrArray *rk_unlogged_input_describe(const char *program)
{
    g_autoptr(RkBinaryCache) cache = rk_binary_cache_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(program));
    rk_file_list_libraries(program, paths, NULL, NULL);
    GPtrArray *clauses = g_ptr_array_new_with_free_func(g_free);
    bool is_named[RK_N_INPUT_KINDS] = {0};
    RK_FOREACH (const char, path, paths) {
        const RkBinary *binary = path == paths->pdata[0] || !rk_path_is_system_or_runtime(path)
                                     ? rk_binary_cache_open(cache, path, NULL)
                                     : NULL;
        uint64_t addresses[RK_N_INPUT_KINDS] = {0};
        if (binary) {
            rk_outside_input_find(binary, addresses);
        }
        // The log itself has a limit for this one (RK_LIMIT_CYCLES).
        if (strstr(path, "/libgromacs")) {
            addresses[RK_INPUT_CYCLE_COUNTER] = 0;
        }
        for (RkInputKind kind = 0; kind < RK_N_INPUT_KINDS; kind++) {
            if (addresses[kind] && !is_named[kind]) {
                is_named[kind] = true;
                g_ptr_array_add(clauses, describe(binary, kind, addresses[kind]));
            }
        }
    }
    return clauses;
}
