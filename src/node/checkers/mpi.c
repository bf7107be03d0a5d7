/* mpi.c: puts Rankle's own checker, src/rank/mpi_check, before a rank's MPI. */
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/rank_interface/mpi_trace.h"
#include "node/checkers/checker.h"

static void prepare(const RkChecker *checker G_GNUC_UNUSED, RkCheckStart *start)
{
    g_autofree char *folder = g_path_get_dirname(start->stem);
    g_autofree char *trace =
        g_build_filename(folder, RK_TRACE_FOLDER, rk_text_basename(start->stem), NULL);
    rk_check_start_preload(start, "librankle-mpi.so");
    start->environment = g_environ_setenv(start->environment, RK_TRACE_VARIABLE, trace, true);
    start->environment =
        g_environ_setenv(start->environment, RK_TRACE_JOB_VARIABLE, start->job_key, true);
}

static bool accepts(char **tool_args, GError **error)
{
    return !tool_args[0] || rk_fail(error, RK_ERROR_USAGE, "mpi takes no --tool-args");
}

const RkCheckerFamily rk_family_mpi = {
    .prepare = prepare,
    .accepts = accepts,
    .log = &rk_log_sanitizer,
    .silence = "it was not seen to call MPI_Init; MPI must be a shared library, with the interface "
               "of Open MPI, of MPICH or of the standard"};
