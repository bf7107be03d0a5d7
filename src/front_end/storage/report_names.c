#include "front_end/storage/report_names.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/records.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define PLAIN_CORE "^core\\.rank\\d+(\\.nvcudmp)?$"
#define NUMBERED_CORE "^core\\.(\\d{1,9})\\.rank\\d+(\\.nvcudmp)?$"
#define NUMBERED_REPORT "^report\\.(\\d{1,9})\\.json$"

static bool exists(const char *path)
{
    return g_lstat(path, &(GStatBuf){0}) == 0;
}

static bool matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

// In a numbered name, the number follows the first dot.
static uint32_t parse_number(const char *name)
{
    return (uint32_t)g_ascii_strtoull(strchr(name, '.') + 1, NULL, 10);
}

static char *name_with_number(const char *name, uint32_t number)
{
    int stem = (int)strcspn(name, ".");
    return number == RK_UNNUMBERED ? g_strdup(name)
                                   : g_strdup_printf("%.*s.%u%s", stem, name, number, name + stem);
}

char *rk_report_path(const char *folder, const char *name, uint32_t number)
{
    g_autofree char *numbered = name_with_number(name, number);
    return g_build_filename(folder, numbered, NULL);
}

static GPtrArray *list_matching(const char *folder, const char *pattern)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_regex_match(regex, name, 0, NULL)) {
            g_ptr_array_add(names, g_strdup(name));
        }
    }
    return names;
}

uint32_t rk_report_last_number(const char *folder)
{
    g_autoptr(GPtrArray) names = list_matching(folder, NUMBERED_REPORT);
    uint32_t last = 0;
    RK_FOREACH (const char, name, names) {
        last = MAX(last, parse_number(name));
    }
    return last;
}

static bool move(const char *from, const char *to, GError **error)
{
    return g_rename(from, to) == 0 || errno == ENOENT ||
           rk_fail_errno(error, "cannot rename %s to %s", from, to);
}

bool rk_report_back_up(const char *path, GError **error)
{
    for (unsigned i = 1; exists(path); i++) {
        g_autofree char *backup = g_strdup_printf("%s.~%u~", path, i);
        if (!exists(backup)) {
            return move(path, backup, error);
        }
    }
    return true;
}

// The numbered name can be taken if the user has removed only some files of a report.
static bool retire(const char *folder, const char *name, uint32_t number, GError **error)
{
    g_autofree char *plain = rk_report_path(folder, name, RK_UNNUMBERED);
    g_autofree char *numbered = rk_report_path(folder, name, number);
    return !exists(plain) || (rk_report_back_up(numbered, error) && move(plain, numbered, error));
}

// A link with another target is a GPU dump that stays where the user had it written.
static bool is_link_to_numbered_core(const char *path)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    return target && matches(NUMBERED_CORE, target);
}

static bool retire_cores(const char *folder, uint32_t number, bool keeps_names, GError **error)
{
    g_autoptr(GPtrArray) names = list_matching(folder, PLAIN_CORE);
    RK_FOREACH (const char, name, names) {
        g_autofree char *plain = rk_report_path(folder, name, RK_UNNUMBERED);
        g_autofree char *numbered = name_with_number(name, number);
        if (is_link_to_numbered_core(plain)) {
            if (!keeps_names) {
                g_unlink(plain);
            }
        } else if (!retire(folder, name, number, error)) {
            return false;
        } else if (keeps_names && symlink(numbered, plain) != 0) {
            g_debug("this file system has no symbolic links; the core is %s", numbered);
        }
    }
    return true;
}

uint32_t rk_report_retire_newest(const char *folder, bool keeps_core_names, GError **error)
{
    uint32_t number = rk_report_last_number(folder) + 1;
    // A folder named logs may be the job's own, as with --dir=.
    g_autofree char *plan = g_build_filename(folder, RK_REPORT_LOGS, RK_PLAN_NAME, NULL);
    if (!retire(folder, RK_REPORT_HTML, number, error) ||
        !retire(folder, RK_REPORT_DOT, number, error) ||
        !retire(folder, RK_REPORT_SARIF, number, error) ||
        (exists(plan) && !retire(folder, RK_REPORT_LOGS, number, error)) ||
        !retire_cores(folder, number, keeps_core_names, error)) {
        return 0;
    }
    // The JSON goes last, so that the next run finishes the work if this one is killed.
    g_autofree char *plain = rk_report_path(folder, RK_REPORT_JSON, RK_UNNUMBERED);
    g_autofree char *numbered = rk_report_path(folder, RK_REPORT_JSON, number);
    if (!exists(plain)) {
        return number;
    }
    return link(plain, numbered) == 0 || retire(folder, RK_REPORT_JSON, number, error) ? number + 1
                                                                                       : 0;
}

bool rk_report_retire_suppressions(const char *folder, const char *name, uint32_t number,
                                   GError **error)
{
    // The file is from the last check that has none under its number.
    for (uint32_t earlier = number - 1; earlier > 0; earlier--) {
        g_autofree char *sarif = rk_report_path(folder, RK_REPORT_SARIF, earlier);
        g_autofree char *numbered = rk_report_path(folder, name, earlier);
        if (exists(sarif) && !exists(numbered)) {
            return retire(folder, name, earlier, error);
        }
    }
    g_autofree char *plain = rk_report_path(folder, name, RK_UNNUMBERED);
    return rk_report_back_up(plain, error);
}

// Returns the number in a core's name, the highest for a plain name, and 0 for a link or a draft.
static uint32_t find_report_of_core(const char *path)
{
    const char *name = rk_text_basename(path);
    return name[0] == '.' || is_link_to_numbered_core(path) ? 0
           : matches(NUMBERED_CORE, name)                   ? parse_number(name)
                                                            : UINT32_MAX;
}

void rk_report_keep_newest_cores(const char *folder, GPtrArray *paths)
{
    g_autofree char *report = rk_report_path(folder, RK_REPORT_JSON, RK_UNNUMBERED);
    uint32_t newest = 0;
    RK_FOREACH (const char, path, paths) {
        newest = MAX(newest, find_report_of_core(path));
    }
    for (guint i = exists(report) ? paths->len : 0; i-- > 0;) {
        if (find_report_of_core(paths->pdata[i]) != newest) {
            g_ptr_array_remove_index(paths, i);
        }
    }
}
