#include "front_end/session/run_files.h"

#include "common/base/error.h"
#include "common/base/own_library.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/write_log.h"
#include "front_end/agents/key_file.h"
#include "front_end/render/comparison_text.h"
#include "front_end/watch/launch.h"

#include <glib/gstdio.h>
#include <string.h>

#define LIBRARY_NAME "librankle-writes.so"

static bool enter_folder(RkLaunchPlan *plan, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, ACCESSPERMS) != 0) {
        return rk_fail_errno(error, "cannot make the working folder '%s'", folder);
    }
    plan->folder = g_canonicalize_filename(folder, NULL);
    for (char **word = plan->argv; *word; word++) {
        g_autofree char *there = g_build_filename(folder, *word, NULL);
        bool is_program = strchr(*word, '/') && g_file_test(*word, G_FILE_TEST_IS_REGULAR) &&
                          g_file_test(*word, G_FILE_TEST_IS_EXECUTABLE);
        if (is_program && !g_file_test(there, G_FILE_TEST_EXISTS)) {
            g_autofree char *relative = *word;
            *word = g_canonicalize_filename(relative, NULL);
        }
    }
    return true;
}

// The log lies beside the key's file, where ranks on other hosts can reach it.
static char *make_log(void)
{
    g_autofree char *key = rk_key_file_choose_path(), *shared = g_path_get_dirname(key);
    for (const char **folder = (const char *[]){shared, g_get_tmp_dir(), NULL}; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, ".rankle-writes-XXXXXX", NULL);
        rk_autofd int fd = g_mkstemp(path);
        if (fd >= 0) {
            return g_steal_pointer(&path);
        }
    }
    return NULL;
}

bool rk_run_files_prepare(RkRunFiles *files, RkLaunchPlan *plan, const char *folder, GError **error)
{
    g_autofree char *libraries = rk_own_library_find_folder(LIBRARY_NAME, error);
    if (!libraries || (folder && !enter_folder(plan, folder, error))) {
        return false;
    }
    if (!(files->log = make_log())) {
        return rk_fail_errno(error, "cannot make a file in %s; set TMPDIR", g_get_tmp_dir());
    }
    // LD_PRELOAD cannot hold a space; the launch then has such a folder in LD_LIBRARY_PATH.
    char *variables[] = {strchr(libraries, ' ')
                             ? g_strdup("LD_PRELOAD=" LIBRARY_NAME)
                             : g_strdup_printf("LD_PRELOAD=%s/" LIBRARY_NAME, libraries),
                         g_strconcat(RK_WRITE_LOG_VARIABLE "=", files->log, NULL),
                         plan->folder ? g_strconcat("PWD=", plan->folder, NULL) : NULL, NULL};
    plan->variables = g_memdup2(variables, sizeof variables);
    return true;
}

void rk_run_files_clear(RkRunFiles *files)
{
    if (files->log) {
        g_unlink(files->log);
    }
    g_clear_pointer(&files->log, g_free);
}

// Fortran opens its input for writing too, so a file counts only if it has changed.
static GHashTable *read_written(const RkRunFiles *files)
{
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *log = NULL;
    gsize length = 0;
    if (!files->log || !g_file_get_contents(files->log, &log, &length, NULL)) {
        return paths;
    }
    for (char *entry = log; entry < log + length; entry += strlen(entry) + 1) {
        char *path;
        int64_t time = g_ascii_strtoll(entry, &path, 10);
        struct stat file;
        if (*path++ == ' ' && !rk_text_matches(path, "/proc/* /sys/*") &&
            (time == 0 || (stat(path, &file) == 0 && rk_write_log_time(&file) != time))) {
            g_hash_table_add(paths, g_strdup(path));
        }
    }
    return paths;
}

char *rk_run_files_describe_clash(const RkRunFiles *ours, const RkRunFiles *theirs)
{
    g_autoptr(GHashTable) own = read_written(ours), other = read_written(theirs);
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(own), (GCompareFunc)strverscmp);
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    for (const GList *path = paths; path; path = path->next) {
        if (g_hash_table_contains(other, path->data)) {
            g_ptr_array_add(shared, path->data);
        }
    }
    return shared->len ? rk_comparison_describe_shared_files(shared) : NULL;
}
