#include "node/gdb/hung_inputs.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/linkage.h"
#include "node/symbols/debug_file.h"
#include "node/target/maps.h"

static const char *find_hung_source(const RkBinary *binary)
{
    // One file stands for its folder, since a program may have thousands.
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        if (g_hash_table_add(folders, g_path_get_dirname(unit->file)) &&
            rk_file_hangs(unit->file)) {
            return unit->file;
        }
    }
    return NULL;
}

static bool check_binary(RkBinaryCache *binaries, pid_t pid, const char *path,
                         const char **hung_source, GError **error)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
    if (!rk_file_check_answers(inside, error)) {
        return false;
    }
    bool has_debug_info = !rk_path_is_system_or_runtime(path) &&
                          rk_file_has_section(path, ".debug_info .zdebug_info .gnu_debuglink");
    const RkBinary *binary = has_debug_info ? rk_binary_cache_open(binaries, path, NULL) : NULL;
    if (binary && binary->problem == rk_debug_file_describe_hang(binary->name)) {
        return rk_fail(error, RK_ERROR_TIMEOUT, "%s", binary->problem);
    }
    if (binary && !*hung_source) {
        *hung_source = find_hung_source(binary);
    }
    return true;
}

bool rk_gdb_inputs_check(RkBinaryCache *binaries, pid_t pid, const char **hung_source,
                         GError **error)
{
    // gdb looks into its current folder as it starts.
    if (rk_path_hangs(".") && chdir("/") != 0) {
        return rk_fail_errno(error, "cannot leave the current folder, which does not answer");
    }
    g_autoptr(RkMaps) maps = rk_any_file_may_hang() ? rk_maps_read(pid) : rk_maps_new();
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->executable && rk_text_matches(mapping->path, "/*") &&
            !check_binary(binaries, pid, mapping->path, hung_source, error)) {
            g_prefix_error(error, "gdb would hang, so try `rankle stacks`: ");
            return false;
        }
    }
    return true;
}
