#include "common/base/error.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "front_end/check/check.h"
#include "node/checkers/check_rank.h"
#include "node/checkers/static_runtime.h"

#include <string.h>
#include <sys/wait.h>

static bool parse(const RkCommand *command, char **argv, RkCheckOptions *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"tool", 0, 0, G_OPTION_ARG_FILENAME, &options->tool, "The checker", "TOOL"},
        {"tool-args", 0, 0, G_OPTION_ARG_FILENAME, &options->tool_args, "Options for the checker",
         "'ARGS'"},
        {"ranks", 0, 0, G_OPTION_ARG_FILENAME, &options->ranks, "Check only these ranks", "SET"},
        {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->suppressions,
         "Ignore the findings that FILE lists, as DIR/suppressions.txt does", "FILE"},
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options->folder,
         "For the logs and the report (default: a new rankle-* folder)", "DIR"},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &options->program,
         "The executable that is the rank", "NAME"},
        {NULL},
    };
    options->launch =
        rk_command_parse(command, argv, (const GOptionEntry *[]){entries, NULL}, error);
    return options->launch &&
           (options->launch[0] ||
            rk_fail(error, RK_ERROR_USAGE,
                    "give the launch line: rankle check --tool memcheck -- mpirun -n 4 ./app"));
}

static int conclude(const RkCheckResult *result)
{
    const RkReport *report = result->report;
    rk_output_show_report(report);
    if (WIFSIGNALED(result->wait_status)) {
        (void)fprintf(stderr, "rankle: the job failed: %s\n",
                      g_strsignal(WTERMSIG(result->wait_status)));
    } else if (result->wait_status) {
        (void)fprintf(stderr, "rankle: the job failed with status %d\n",
                      WEXITSTATUS(result->wait_status));
    }
    if (result->which_report) {
        rk_output_say(result->which_report);
    }
    if (result->folder) {
        g_autofree char *sentence =
            g_strconcat("the report and the logs are in ", result->folder, NULL);
        rk_output_say(sentence);
    }
    return report->findings->len ? RK_EXIT_FINDINGS
           : result->wait_status || report->unreached->items->len || !result->folder
               ? RK_EXIT_UNABLE
               : RK_EXIT_DONE;
}

static int run_check(const RkCommand *command, char **argv, GError **error)
{
    RkCheckOptions options = {.say = rk_output_say};
    RkCheckResult result =
        parse(command, argv, &options, error) ? rk_check(&options, error) : (RkCheckResult){0};
    int status = result.report ? conclude(&result) : RK_EXIT_UNABLE;
    rk_report_free(result.report);
    g_free(result.folder);
    g_free(result.which_report);
    g_free(options.tool);
    g_free(options.tool_args);
    g_free(options.ranks);
    g_free(options.folder);
    g_free(options.program);
    g_strfreev(options.suppressions);
    g_strfreev(options.launch);
    return status;
}

const RkCommand rk_command_check = {
    .name = "check",
    .arguments = "--tool TOOL -- LAUNCH...",
    .summary = "Run each rank under a checker, and show each defect once",
    .description =
        "TOOL is memcheck, helgrind or drd (Valgrind); asan, lsan, tsan or ubsan (built\n"
        "into the program); cuda-memcheck, racecheck, initcheck or synccheck\n"
        "(compute-sanitizer); or gpu-api, for mistakes in calls of HIP and CUDA.\n"
        "mpi finds mistakes in calls of MPI, with no rebuild.\n"
        "heap finds overruns, bad frees, use after free and growth, with no rebuild.\n"
        "nan lists the lines that make a NaN or an infinity.\n"
        "The status is 0 if nothing was found, 1 for findings, and 2 if the check or\n"
        "the job failed without findings.\n",
    .run = run_check,
    .takes_launch = true,
};

static int run_check_rank(const RkCommand *command G_GNUC_UNUSED, char **argv G_GNUC_UNUSED,
                          GError **error)
{
    g_autoptr(GString) answer = rk_check_rank(error);
    return fwrite(answer->str, 1, answer->len, stdout) == answer->len && fflush(stdout) == 0
               ? RK_EXIT_DONE
               : RK_EXIT_UNABLE;
}

const RkCommand rk_command_check_rank = {.name = "check-rank", .run = run_check_rank};

static int run_plan_gpu_patches(const RkCommand *command G_GNUC_UNUSED, char **argv G_GNUC_UNUSED,
                                GError **error)
{
    return rk_static_runtime_answer(fileno(stdin), error) ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_plan_gpu_patches = {.name = "plan-gpu-patches",
                                               .run = run_plan_gpu_patches};
