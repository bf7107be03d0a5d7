#include "session/run_folder.h"

#include "base/error.h"
#include "render/render.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    char *(*render)(const RkReport *report, const RkRenderOptions *options);
} files[] = {
    {"report.json", rk_render_json},
    {"report.html", rk_render_html},
    {"stacks.dot", rk_render_dot},
};

bool rk_run_folder_init(RkRunFolder *folder, const char *path, GError **error)
{
    *folder = (RkRunFolder){g_strdup(path)};
    return !path || (g_mkdir_with_parents(path, S_IRWXU) == 0 && access(path, W_OK | X_OK) == 0) ||
           rk_fail_errno(error, "--dir: cannot write into '%s'", path);
}

void rk_run_folder_clear(RkRunFolder *folder)
{
    g_free(folder->path);
}

void rk_run_folder_begin_report(RkRunFolder *folder)
{
    if (folder->path && folder->n_reports > 0) {
        g_autofree char *from = g_build_filename(folder->path, files[0].name, NULL);
        g_autofree char *to = g_strdup_printf("%s/report.%u.json", folder->path, folder->n_reports);
        (void)rename(from, to);
    }
    folder->n_reports++;
}

bool rk_run_folder_make(RkRunFolder *folder, GError **error)
{
    if (folder->path) {
        return true;
    }
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *path = g_date_time_format(now, "rankle-%Y%m%d-%H%M%S-XXXXXX");
    if (!g_mkdtemp(path)) {
        return rk_fail_errno(error, "cannot make a folder here; --dir names another place");
    }
    folder->path = g_steal_pointer(&path);
    return true;
}

bool rk_run_folder_write(const RkRunFolder *folder, const char *name, const char *text,
                         GError **error)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
        S_IRUSR | S_IWUSR, error);
}

bool rk_run_folder_save(RkRunFolder *folder, const RkReport *report, GError **error)
{
    bool ok = rk_run_folder_make(folder, error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(files); i++) {
        g_autofree char *text = files[i].render(report, &(RkRenderOptions){0});
        ok = rk_run_folder_write(folder, files[i].name, text, error);
    }
    return ok;
}

char *rk_run_folder_core_path(const RkRunFolder *folder, uint32_t rank)
{
    g_autofree char *path =
        folder->n_reports > 1
            ? g_strdup_printf("%s/core.%u.rank%u", folder->path, folder->n_reports, rank)
            : g_strdup_printf("%s/core.rank%u", folder->path, rank);
    return g_canonicalize_filename(path, NULL);
}
