/* compute_sanitizer.c: starts NVIDIA's compute-sanitizer. cuda_log.c reads what it writes. */
#include "node/checkers/checker.h"

#include <string.h>

#define PROGRAM "compute-sanitizer"

// From release 2025.1 on the tool strips folders from paths unless an option says otherwise. Older
// releases refuse that option.
static bool strips_paths(void)
{
    g_autofree char *help = NULL;
    g_spawn_sync(NULL, (char *[]){"timeout", "20", PROGRAM, "--help", NULL}, NULL,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &help, NULL, NULL,
                 NULL);
    return help && strstr(help, "--strip-paths");
}

static void prepare(const RkChecker *checker, RkCheckStart *start)
{
    rk_check_start_add_options(start, checker->options);
    // One bad kernel would use up the default limit of 100 entries. Each rank on a node also takes
    // a port, of which there are 10 by default.
    rk_check_start_add_options(start, "--print-limit=10000 --max-connections=512");
    if (strips_paths()) {
        rk_check_start_add_options(start, "--strip-paths=no");
    }
    rk_check_start_add_log(start, "--log-file", ".log");
}

static bool accepts(char **tool_args, GError **error)
{
    return rk_tool_args_avoid(tool_args, "--tool* --log-file* --prefix* --quiet -q", error);
}

const RkCheckerFamily rk_family_compute_sanitizer = {
    PROGRAM,
    "the CUDA toolkit, or conda-forge's cuda-sanitizer-api",
    prepare,
    .accepts = accepts,
    .log = &rk_log_compute_sanitizer,
    .silence = "compute-sanitizer wrote no log; see what it printed above",
};
