#include "node/doctor/examination.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/doctor/causes.h"
#include "node/doctor/diagnosis.h"
#include "node/doctor/linkage.h"
#include "node/symbols/names.h"
#include "node/target/maps.h"
#include "node/target/obstacle.h"

#include <string.h>

static void add_binary(RkBinaryCache *binary_cache, const char *path, GPtrArray *binaries)
{
    RkBinary *binary = rk_binary_cache_open(binary_cache, path, NULL);
    if (binary && !g_ptr_array_find(binaries, binary, NULL)) {
        g_ptr_array_add(binaries, binary);
    }
}

static void add_unread(GPtrArray *diagnostics, const char *problem)
{
    rk_diagnostics_add(diagnostics,
                       &(RkDiagnostic){RK_DIAGNOSTIC_UNREAD_FILES, .detail = (char *)problem});
}

static bool list_mapped(RkBinaryCache *binary_cache, pid_t pid, GPtrArray *binaries,
                        GPtrArray *diagnostics, GError **error)
{
    RkProcStat stat;
    if (!rk_proc_stat(pid, &stat)) {
        return rk_fail(error, RK_ERROR_TARGET, "there is no process %d", pid);
    }
    g_autoptr(RkMaps) maps = rk_maps_read(rk_proc_live_thread(pid, &stat));
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (!mapping->executable || !rk_text_matches(mapping->path, "/*")) {
            continue;
        }
        if (!mapping->deleted) {
            add_binary(binary_cache, mapping->path, binaries);
        } else if (!rk_text_matches(mapping->path, "/memfd:* /dev/*")) {
            rk_diagnostics_add(diagnostics, &(RkDiagnostic){RK_DIAGNOSTIC_REPLACED,
                                                            rk_text_intern(mapping->path)});
        }
    }
    return maps->mappings->len > 0 || rk_fail(error, RK_ERROR_TARGET, "cannot read process %d: %s",
                                              pid, rk_obstacle_from_refusal(pid).reason);
}

static bool list_linked(RkBinaryCache *binary_cache, const char *target, GPtrArray *binaries,
                        GPtrArray *diagnostics, GError **error)
{
    g_autofree char *found =
        rk_path_hangs(target) || access(target, F_OK) == 0 ? NULL : g_find_program_in_path(target);
    RkBinary *first = rk_binary_cache_open(binary_cache, found ? found : target, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free),
                         missing = g_ptr_array_new_with_free_func(g_free);
    if (!first) {
        return false;
    }
    g_autoptr(GError) failure = NULL;
    rk_file_list_libraries(first->path, paths, missing, &failure);
    if (g_error_matches(failure, RK_ERROR, RK_ERROR_TIMEOUT)) {
        add_unread(diagnostics, failure->message);
    } else if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_ptr_array_add(binaries, first);
    RK_FOREACH (const char, path, paths) {
        add_binary(binary_cache, path, binaries);
    }
    RK_FOREACH (const char, name, missing) {
        rk_cause_add(
            diagnostics, first,
            (RkDiagnostic){RK_DIAGNOSTIC_MISSING_LIBRARY, .other_binary = rk_text_intern(name)});
    }
    return true;
}

static void check_sources(const RkDiagnosisInput *input, const RkBinary *binary,
                          GPtrArray *diagnostics)
{
    g_autoptr(GHashTable) sources = rk_binary_list_sources(binary);
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(sources), (GCompareFunc)g_strcmp0);
    g_autoptr(GPtrArray) stale = g_ptr_array_new();
    for (const GList *path = paths; path; path = path->next) {
        const char *file = rk_path_is_installed_source(path->data)
                               ? NULL
                               : rk_source_locate(binary, path->data, input->folder, NULL).file;
        if (file && rk_binary_is_older(binary, file)) {
            g_ptr_array_add(stale, (gpointer)file);
        }
    }
    if (stale->len > 0) {
        rk_cause_add(diagnostics, binary,
                     (RkDiagnostic){RK_DIAGNOSTIC_STALE_SOURCE, .file = stale->pdata[0],
                                    .n_more = stale->len - 1});
    }
}

static void check_binary(const RkDiagnosisInput *input, const RkBinary *binary,
                         GPtrArray *diagnostics)
{
    if (binary->problem || binary->units->len == 0 || binary->bare_files->len > 0) {
        rk_cause_no_lines(diagnostics, binary, NULL);
    }
    if (binary->device.level == RK_DEVICE_CODE_BARE) {
        rk_cause_add(diagnostics, binary, (RkDiagnostic){RK_DIAGNOSTIC_NO_DEVICE_LINES});
    }
    check_sources(input, binary, diagnostics);
}

static void check_location(const RkDiagnosisInput *input, RkLocation location,
                           RkExamination *examination)
{
    RkDiagnosis result = rk_diagnose(input, location, examination->diagnostics);
    const RkLocationLookup *lookup = result.lookup;
    const char *name = lookup && lookup->file ? rk_text_intern(rk_text_basename(lookup->file)) : "";
    if (lookup && lookup->state >= RK_LOOKUP_MOVED) {
        examination->binary = rk_text_intern(result.binary->path);
        examination->file = lookup->file;
        examination->line = lookup->line;
        examination->function = lookup->function ? rk_name_shorten(lookup->function) : NULL;
    }
    if (lookup && result.binary->device.level != RK_DEVICE_CODE_ABSENT &&
        g_str_has_suffix(name, ".cu") &&
        !g_ptr_array_find(result.binary->device.files, name, NULL)) {
        rk_cause_add(examination->diagnostics, result.binary,
                     (RkDiagnostic){RK_DIAGNOSTIC_NO_DEVICE_LINES, .file = name});
    }
}

RkExamination *rk_examine(const char *target, const char *location, GError **error)
{
    RkLocation parsed = {0};
    if (location && (!rk_location_parse(location, &parsed) ||
                     (parsed.file && g_str_has_suffix(parsed.file, ".py")))) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "--at: '%s' is not a FILE:LINE or FUNCTION of compiled code", location);
        return NULL;
    }
    g_autoptr(RkBinaryCache) binary_cache = rk_binary_cache_new();
    g_autoptr(RkExamination) examination = rk_examination_new();
    g_autoptr(GPtrArray) binaries = g_ptr_array_new(), users = g_ptr_array_new();
    guint64 pid = 0;
    if (g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT32, &pid, NULL)
            ? !list_mapped(binary_cache, (pid_t)pid, binaries, examination->diagnostics, error)
            : !list_linked(binary_cache, target, binaries, examination->diagnostics, error)) {
        return NULL;
    }
    examination->target = g_strdup(target);
    examination->is_process = pid != 0;
    examination->location = g_strdup(location);
    g_autofree char *folder = rk_current_folder();
    RkDiagnosisInput input = {binary_cache, users, folder};
    RK_FOREACH (RkBinary, binary, binaries) {
        RkBuild build = rk_binary_describe(binary);
        bool is_named = !pid && binary == binaries->pdata[0];
        build.system &= !is_named;
        g_array_append_val(examination->builds, build);
        if (is_named || parsed.function || !rk_path_is_system_or_runtime(binary->path)) {
            g_ptr_array_add(users, binary);
        }
        if (!location && !build.system) {
            check_binary(&input, binary, examination->diagnostics);
            if (!is_named) {
                rk_cause_other_copy(examination->diagnostics, binary,
                                    rk_binary_cache_browse(binary_cache, folder));
            }
        }
    }
    if (location) {
        check_location(&input, parsed, examination);
    }
    g_autoptr(GPtrArray) problems = rk_hung_files_take_problems();
    RK_FOREACH (const char, problem, problems) {
        add_unread(examination->diagnostics, problem);
    }
    return g_steal_pointer(&examination);
}
