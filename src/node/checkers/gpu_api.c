/* gpu_api.c: puts Rankle's own checker, src/rank/gpu_api, before a rank's HIP or CUDA runtime.
 */
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/check_link.h"
#include "node/checkers/checker.h"
#include "node/checkers/program_files.h"
#include "node/doctor/binary.h"
#include "node/doctor/linkage.h"

#include <string.h>

#define LIBRARY "librankle-gpu-api.so"
#define REGISTRATION "__cudaRegisterFatBinary __hipRegisterFatBinary"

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

// Device code registers itself with the runtime, so a stripped file that has such code and does not
// import that call has the runtime within.
static bool has_runtime_within(const char *file)
{
    RkSymbolUse use = rk_file_find_symbol(file, REGISTRATION " cudaMalloc hipMalloc");
    return use == RK_SYMBOL_DEFINED ||
           (use == RK_SYMBOL_ABSENT && rk_file_has_section(file, ".nvFatBinSegment"));
}

static bool admits(const RkChecker *checker G_GNUC_UNUSED, const GPtrArray *files,
                   const char **caveat, GError **error)
{
    static const char remedy[] =
        "has the GPU runtime linked in statically, so its calls cannot be seen; link it with "
        "`nvcc -cudart shared`, or in CMake set CMAKE_CUDA_RUNTIME_LIBRARY to Shared";
    if (has_runtime_within(files->pdata[0])) {
        return rk_fail(error, RK_ERROR_USAGE, "%s %s", rk_text_basename(files->pdata[0]), remedy);
    }
    RK_FOREACH (const char, file, files) {
        const char *name = rk_text_basename(file);
        if (!rk_text_matches(name, "libcu* libamdhip64.* libnccl.* libnv* librankle-*") &&
            !rk_path_is_system_or_runtime(file) && has_runtime_within(file)) {
            *caveat = rk_text_intern_printf("%s %s", name, remedy);
        }
    }
    return true;
}

const RkCheckerFamily rk_family_gpu_api = {
    .prepare = prepare,
    .accepts = accepts,
    .admits = admits,
    .log = &rk_log_sanitizer,
    .silence = "it made no call of the HIP or CUDA runtime that could be seen; --ranks leaves out "
               "ranks that use no GPU"};
