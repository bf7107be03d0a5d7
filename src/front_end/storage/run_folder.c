#include "front_end/storage/run_folder.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/same_file.h"
#include "common/base/scoped.h"
#include "front_end/render/render.h"
#include "front_end/storage/folder_lock.h"
#include "front_end/storage/report_names.h"

#include <glib/gstdio.h>

// Looking up a name that does not exist makes the server answer.
#define PROBE_NAME ".rankle-probe"

/* A core that an agent writes under a hidden name. Writing takes too long to hold the lock, and
 * meanwhile another run may make the report an earlier one, which changes the core's name. */
typedef struct {
    char *name, *path;
    bool is_published;
} Draft;

static void draft_free(gpointer data)
{
    Draft *draft = data;
    if (draft->is_published) {
        g_unlink(draft->path);
    }
    g_free(draft->name);
    g_free(draft->path);
    g_free(draft);
}

bool rk_run_folder_init(RkRunFolder *folder, const char *path, GError **error)
{
    *folder = (RkRunFolder){g_strdup(path)};
    if (path && !rk_file_await_answer(path, error)) {
        return false;
    }
    return !path || (g_mkdir_with_parents(path, S_IRWXU) == 0 && access(path, W_OK | X_OK) == 0) ||
           rk_fail_errno(error, "--dir: cannot write into '%s'", path);
}

static void end_report(RkRunFolder *folder)
{
    rk_run_folder_publish_cores(folder, NULL);
    g_clear_pointer(&folder->drafts, g_ptr_array_unref);
    folder->number = 0;
}

void rk_run_folder_clear(RkRunFolder *folder)
{
    end_report(folder);
    g_free(folder->path);
    g_free(folder->saved_json);
}

void rk_run_folder_begin_report(RkRunFolder *folder)
{
    end_report(folder);
    folder->n_reports++;
}

// A scheduler may remove $TMPDIR as the job ends, so the home folder comes first.
static const char *choose_other_place(void)
{
    g_autofree char *inside = g_build_filename(g_get_home_dir(), PROBE_NAME, NULL);
    return !rk_path_hangs(inside) && access(g_get_home_dir(), W_OK | X_OK) == 0 ? g_get_home_dir()
                                                                                : g_get_tmp_dir();
}

bool rk_run_folder_make(RkRunFolder *folder, GError **error)
{
    // A hung file system is a common cause of a job's hang, and must not take the report with it.
    g_autofree char *inside = g_build_filename(folder->path ? folder->path : ".", PROBE_NAME, NULL);
    bool hangs = rk_path_hangs(inside);
    if (folder->path && !hangs) {
        return true;
    }
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *name = g_date_time_format(now, "rankle-%Y%m%d-%H%M%S-XXXXXX"),
                    *path = g_build_filename(hangs ? choose_other_place() : "", name, NULL);
    if (!g_mkdtemp(path)) {
        return rk_fail_errno(error, "cannot make a folder here; --dir names another place");
    }
    g_free(folder->path);
    folder->path = g_steal_pointer(&path);
    return true;
}

static bool is_own_report(const RkRunFolder *folder, uint32_t number)
{
    g_autofree char *path = rk_report_path(folder->path, RK_REPORT_JSON, number);
    g_autofree char *json = NULL;
    return folder->saved_json && g_file_get_contents(path, &json, NULL, NULL) &&
           g_str_equal(json, folder->saved_json);
}

// Finds the number in the names of the current report's files. The content decides, since the
// numbers shift if the user removes reports. Returns false if the report is not in the folder.
static bool locate_report(const RkRunFolder *folder, uint32_t *number)
{
    if (!folder->number || rk_path_hangs(folder->path)) {
        return false;
    }
    if (is_own_report(folder, *number = folder->number) ||
        is_own_report(folder, *number = RK_UNNUMBERED)) {
        return true;
    }
    for (*number = rk_report_last_number(folder->path); *number > 0; --*number) {
        if (is_own_report(folder, *number)) {
            return true;
        }
    }
    return false;
}

static bool write_file(const RkRunFolder *folder, const char *name, uint32_t number,
                       const char *text, GError **error)
{
    g_autofree char *path = rk_report_path(folder->path, name, number);
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
        S_IRUSR | S_IWUSR, error);
}

static bool add_report(RkRunFolder *folder, const char *json, GError **error)
{
    uint32_t number =
        rk_report_retire_newest(folder->path, is_own_report(folder, RK_UNNUMBERED), error);
    if (!number) {
        return false;
    }
    if (!write_file(folder, RK_REPORT_JSON, RK_UNNUMBERED, json, error)) {
        // The earlier report has its numbered name, and must not pass for this one.
        g_autofree char *plain = rk_report_path(folder->path, RK_REPORT_JSON, RK_UNNUMBERED);
        g_unlink(plain);
        return false;
    }
    folder->number = number;
    return true;
}

static bool add_logs(const RkRunFolder *folder, const char *logs, GError **error)
{
    // A folder that still has the plain name is the user's, and only an empty one is replaced.
    g_autofree char *plain = rk_report_path(folder->path, RK_REPORT_LOGS, RK_UNNUMBERED);
    g_autofree char *numbered = rk_report_path(folder->path, RK_REPORT_LOGS, folder->number);
    return g_rename(logs, plain) == 0 ||
           (rk_report_back_up(numbered, error) &&
            (g_rename(logs, numbered) == 0 ||
             rk_fail_errno(error, "cannot rename %s to %s", logs, numbered)));
}

static bool add_suppressions(const RkRunFolder *folder, const char *name, const char *text,
                             const char *const *inputs, GError **error)
{
    g_autofree char *plain = rk_report_path(folder->path, name, RK_UNNUMBERED);
    if (!rk_is_one_of_files(plain, inputs)) {
        return rk_report_retire_suppressions(folder->path, name, folder->number, error) &&
               write_file(folder, name, RK_UNNUMBERED, text, error);
    }
    g_autofree char *numbered = rk_report_path(folder->path, name, folder->number);
    return rk_is_one_of_files(numbered, inputs) ||
           (rk_report_back_up(numbered, error) &&
            write_file(folder, name, folder->number, text, error));
}

static bool add_check_files(const RkRunFolder *folder, const char *sarif, const RkCheckFiles *check,
                            GError **error)
{
    return add_logs(folder, check->logs, error) &&
           write_file(folder, RK_REPORT_SARIF, RK_UNNUMBERED, sarif, error) &&
           add_suppressions(folder, "suppressions.txt", check->suppressions, check->inputs,
                            error) &&
           (!check->valgrind_rules ||
            add_suppressions(folder, "valgrind.supp", check->valgrind_rules, check->inputs, error));
}

static bool save(RkRunFolder *folder, const RkReport *report, const RkCheckFiles *check,
                 GError **error)
{
    const RkRenderOptions options = {0};
    g_autofree char *json = rk_render_json(report, &options);
    g_autofree char *html = rk_render_html(report, &options);
    g_autofree char *dot = rk_render_dot(report, &options);
    g_autofree char *sarif = check ? rk_render_sarif(report, &options) : NULL;
    g_autoptr(RkFolderLock) lock =
        rk_run_folder_make(folder, error) ? rk_folder_lock_acquire(folder->path, error) : NULL;
    if (!lock) {
        return false;
    }
    uint32_t number;
    bool is_rewrite = locate_report(folder, &number);
    number = is_rewrite ? number : RK_UNNUMBERED;
    if (is_rewrite ? !write_file(folder, RK_REPORT_JSON, number, json, error)
                   : !add_report(folder, json, error)) {
        return false;
    }
    g_free(folder->saved_json);
    folder->saved_json = g_steal_pointer(&json);
    return (!check || add_check_files(folder, sarif, check, error)) &&
           write_file(folder, RK_REPORT_HTML, number, html, error) &&
           write_file(folder, RK_REPORT_DOT, number, dot, error);
}

bool rk_run_folder_save(RkRunFolder *folder, const RkReport *report, GError **error)
{
    return save(folder, report, NULL, error);
}

bool rk_run_folder_save_check(RkRunFolder *folder, const RkReport *report,
                              const RkCheckFiles *check, GError **error)
{
    rk_run_folder_begin_report(folder);
    return save(folder, report, check, error);
}

char *rk_run_folder_core_path(RkRunFolder *folder, uint32_t rank, bool is_gpu_dump)
{
    g_autofree char *name = g_strdup_printf("core.rank%u%s", rank, is_gpu_dump ? ".nvcudmp" : "");
    folder->drafts = folder->drafts ? folder->drafts : g_ptr_array_new_with_free_func(draft_free);
    RK_FOREACH (const Draft, draft, folder->drafts) {
        if (g_str_equal(draft->name, name)) {
            return g_strdup(draft->path);
        }
    }
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *path = g_strdup_printf("%s/.%.8s.%s", folder->path, id, name);
    Draft draft = {g_steal_pointer(&name), g_canonicalize_filename(path, NULL)};
    g_ptr_array_add(folder->drafts, g_memdup2(&draft, sizeof draft));
    return g_strdup(draft.path);
}

static bool publish_core(const RkRunFolder *folder, Draft *draft, GError **error)
{
    g_autoptr(RkFolderLock) lock = rk_folder_lock_acquire(folder->path, error);
    if (!lock) {
        return false;
    }
    uint32_t number;
    if (!locate_report(folder, &number)) {
        number = rk_report_last_number(folder->path) + 1;
    } else if (number == RK_UNNUMBERED && folder->n_reports > 1) {
        number = folder->number; // Plain names are for the cores of a run's first incident.
    }
    g_autofree char *path = rk_report_path(folder->path, draft->name, number);
    // The draft keeps its name too where it can, since a debugger may be about to open it.
    draft->is_published = rk_report_back_up(path, error) &&
                          (link(draft->path, path) == 0 || g_rename(draft->path, path) == 0 ||
                           rk_fail_errno(error, "cannot rename %s to %s", draft->path, path));
    return draft->is_published;
}

bool rk_run_folder_publish_cores(RkRunFolder *folder, GError **error)
{
    for (guint i = 0; folder->drafts && i < folder->drafts->len; i++) {
        Draft *draft = folder->drafts->pdata[i];
        if (!draft->is_published && access(draft->path, F_OK) == 0 &&
            !publish_core(folder, draft, error)) {
            return false;
        }
    }
    return true;
}

char *rk_run_folder_identify_report(const RkRunFolder *folder)
{
    uint32_t number;
    if (!locate_report(folder, &number)) {
        return NULL;
    }
    if (number != RK_UNNUMBERED) {
        return g_strdup_printf("%s has a newer report too; this one is report.%u.json",
                               folder->path, number);
    }
    return folder->number > folder->n_reports
               ? g_strdup_printf("%s has older reports too; this one is report.json, and a newer "
                                 "one will rename it to report.%u.json",
                                 folder->path, folder->number)
               : NULL;
}
