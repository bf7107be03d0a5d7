#include "front_end/replay/replay_folder.h"

#include "common/base/error.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_OPEN_FOLDERS = 16,
};

char *rk_replay_folder_new(GError **error)
{
    g_autofree char *pattern = g_build_filename(g_get_tmp_dir(), "rankle-replay-XXXXXX", NULL);
    g_autofree char *path = g_canonicalize_filename(pattern, NULL);
    if (!g_mkdtemp(path)) {
        rk_fail_errno(error, "cannot make a folder for the replay's files in %s (set TMPDIR)",
                      g_get_tmp_dir());
        return NULL;
    }
    return g_steal_pointer(&path);
}

static int remove_if_empty(const char *path, const struct stat *file G_GNUC_UNUSED, int kind,
                           struct FTW *position G_GNUC_UNUSED)
{
    if (kind == FTW_DP) {
        rmdir(path);
    }
    return 0;
}

void rk_replay_folder_free(char *path)
{
    if (path) {
        nftw(path, remove_if_empty, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
    g_free(path);
}

char *rk_replay_folder_begin_run(const char *path, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *run = g_strdup_printf("%s/%u", path, number);
        if (mkdir(run, S_IRWXU) == 0) {
            return g_steal_pointer(&run);
        }
        if (errno != EEXIST) {
            rk_fail_errno(error, "cannot make %s for the replay's files", run);
            return NULL;
        }
    }
}
