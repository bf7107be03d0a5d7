/* gpu_api.c: puts Rankle's own checker, src/rank/gpu_api, before a rank's HIP or CUDA runtime.
 */
#include "common/base/error.h"
#include "node/checkers/checker.h"
#include "node/checkers/static_runtime.h"

static void prepare(const RkChecker *checker G_GNUC_UNUSED, RkCheckStart *start)
{
    rk_check_start_preload(start, "librankle-gpu-api.so");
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
