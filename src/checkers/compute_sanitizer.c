/* compute_sanitizer.c: starts a rank under one of the tools of NVIDIA's compute-sanitizer. */
#include "checkers/checker.h"

static void prepare(const RkChecker *checker, RkCheckStart *start)
{
    rk_check_start_add_options(start, checker->options);
    // One bad kernel would use up the default of 100 entries, and each rank of a node takes one of
    // by default 10 ports.
    rk_check_start_add_options(start, "--strip-paths=no --print-limit=10000 --max-connections=512");
    rk_check_start_add_log(start, "--log-file", ".log");
}

static bool accepts(char **tool_args, GError **error)
{
    return rk_tool_args_avoid(tool_args, "--tool* --log-file* --prefix* --quiet -q", error);
}

const RkCheckerFamily rk_family_compute_sanitizer = {
    "compute-sanitizer", "the CUDA toolkit, or conda-forge's cuda-sanitizer-api", prepare,
    .accepts = accepts, .silence = "compute-sanitizer wrote no log; see what it printed above"};
