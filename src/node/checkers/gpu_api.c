/* gpu_api.c: puts Rankle's own checker, src/rank/gpu_api, before a rank's HIP or CUDA runtime.
 */
#include "common/base/error.h"
#include "common/rank_interface/check_link.h"
#include "node/checkers/checker.h"
#include "node/checkers/static_runtime.h"

#include <string.h>

#define LIBRARY "librankle-gpu-api.so"

static void prepare(const RkChecker *checker G_GNUC_UNUSED, RkCheckStart *start)
{
    // LD_PRELOAD cannot hold a path with a space. Such a folder is in LD_LIBRARY_PATH instead, so
    // the bare name is enough.
    const char *folder = strchr(start->library_folder, ' ') ? "" : start->library_folder;
    g_autofree char *path = g_build_filename(folder, LIBRARY, NULL);
    g_autofree char *preload =
        g_strjoin(":", path, g_environ_getenv(start->environment, "LD_PRELOAD"), NULL);
    g_autofree char *log = g_strconcat(start->stem, ".log", NULL);
    start->environment = g_environ_setenv(start->environment, "LD_PRELOAD", preload, true);
    start->environment = g_environ_setenv(start->environment, RK_CHECK_LOG_VARIABLE, log, true);
}

static bool accepts(char **tool_args, GError **error)
{
    return !tool_args[0] || rk_fail(error, RK_ERROR_USAGE, "gpu-api takes no --tool-args");
}

// A library whose calls cannot be seen is noted by the rank, as it is loaded.
static bool admits(const RkChecker *checker G_GNUC_UNUSED, const GPtrArray *files,
                   const char **caveat G_GNUC_UNUSED, GError **error)
{
    const char *obstacle = rk_static_runtime_find_obstacle(files->pdata[0]);
    return !obstacle || rk_fail(error, RK_ERROR_USAGE, "%s", obstacle);
}

const RkCheckerFamily rk_family_gpu_api = {
    .prepare = prepare,
    .accepts = accepts,
    .admits = admits,
    .log = &rk_log_sanitizer,
    .silence = "it made no call of the HIP or CUDA runtime that could be seen, as in a stripped "
               "program; --ranks leaves out ranks that use no GPU"};
