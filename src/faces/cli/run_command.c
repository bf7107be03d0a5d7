#include "common/base/error.h"
#include "common/base/text.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "faces/cli/where.h"
#include "front_end/run/run.h"
#include "front_end/watch/signal_relay.h"
#include "front_end/watch/standby.h"

#include <string.h>
#include <sys/wait.h>

#define DEFAULT_HANG_AFTER_US (5 * G_TIME_SPAN_MINUTE)
#define MIN_LOG_BYTES (64 << 10)
#define DEFAULT_HOLD_US (10 * G_TIME_SPAN_MINUTE)

static bool parse_actions(const char *on_hang, const char *on_crash, RkRunOptions *options,
                          GError **error)
{
    if (on_crash && !rk_text_matches(on_crash, "report debug")) {
        return rk_fail(error, RK_ERROR_USAGE, "--on-crash: '%s' is neither report nor debug",
                       on_crash);
    }
    if (on_hang && !rk_text_matches(on_hang, "report kill debug")) {
        return rk_fail(error, RK_ERROR_USAGE, "--on-hang: '%s' is not report, kill or debug",
                       on_hang);
    }
    options->debugs_crash = rk_text_matches(on_crash, "debug");
    options->on_hang = !on_hang                        ? RK_ON_HANG_DEFAULT
                       : g_str_equal(on_hang, "kill")  ? RK_ON_HANG_KILL
                       : g_str_equal(on_hang, "debug") ? RK_ON_HANG_DEBUG
                                                       : RK_ON_HANG_REPORT;
    return true;
}

// Takes "500M" or "20G".
static bool parse_size(const char *text, uint64_t *size, GError **error)
{
    static const char units[] = "KMGT";
    char *end;
    double number = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    number *= unit ? (double)(UINT64_C(1024) << 10 * (unit - units)) : 1;
    if (!g_ascii_isdigit(*text) || !(unit ? !end[1] || rk_text_matches(end + 1, "B iB") : !*end) ||
        number < MIN_LOG_BYTES || number > (double)RK_LOG_LENGTH_MASK) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "--max-size: '%s' is not a size from 64K to 255T, such as 500M or 20G",
                       text);
    }
    *size = (uint64_t)number;
    return true;
}

static bool parse_recording(const char *ranks, const char *max_size, RkRecordOptions *options,
                            GError **error)
{
    if (!ranks || !ranks[strspn(ranks, " ")]) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "say which ranks to record: rankle record --ranks 2 -- mpirun -n 4 ./app");
    }
    options->ranks = rk_rank_set_parse(ranks, RK_MAX_RANKS, error);
    if (!options->ranks) {
        g_prefix_error(error, "--ranks: ");
    }
    return options->ranks && (!max_size || parse_size(max_size, &options->max_size, error));
}

static bool parse(const RkCommand *command, char **argv, RkRunOptions *options, GError **error)
{
    g_autofree char *hang_after = NULL, *on_hang = NULL, *on_crash = NULL, *cores = NULL,
                    *hold = NULL, *ranks = NULL, *max_size = NULL;
    bool records = g_str_equal(command->name, "record");
    const GOptionEntry record_entries[] = {
        {"ranks", 0, 0, G_OPTION_ARG_FILENAME, &ranks, "The ranks to record, such as 0,4-7", "SET"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &max_size,
         "Stop recording a rank when its log has this size, such as 500M or 20G", "SIZE"},
        {NULL},
    };
    const GOptionEntry entries[] = {
        {"hang-after", 0, 0, G_OPTION_ARG_FILENAME, &hang_after,
         "Report after this long without progress (default 5m)", "TIME"},
        {"on-hang", 0, 0, G_OPTION_ARG_FILENAME, &on_hang,
         "report, kill or debug (default: kill only a proven deadlock)", "ACTION"},
        {"on-crash", 0, 0, G_OPTION_ARG_FILENAME, &on_crash, "report (the default) or debug",
         "ACTION"},
        {"hold", 0, 0, G_OPTION_ARG_FILENAME, &hold,
         "With no terminal, wait this long for a debugger (default 10m)", "TIME"},
        {"cores", 0, 0, G_OPTION_ARG_FILENAME, &cores, "Write at most N core files (default 0)",
         "N"},
        {"gpu-dumps", 0, 0, G_OPTION_ARG_NONE, &options->wants_gpu_dumps,
         "Have NVIDIA's driver tell of faults and stuck kernels"},
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options->folder,
         records ? "For the logs and the report (default: a new rankle-* folder)"
                 : "For the report (default: a new rankle-* folder)",
         "DIR"},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &options->program,
         "The executable that is the rank", "NAME"},
        {NULL},
    };
    const GOptionEntry *tables[] = {record_entries, entries, NULL};
    options->launch = rk_command_parse(command, argv, tables + !records, error);
    return options->launch &&
           (!records || parse_recording(ranks, max_size, &options->record, error)) &&
           parse_actions(on_hang, on_crash, options, error) &&
           rk_option_parse_duration("--hang-after", hang_after, &options->hang_after_us, error) &&
           (options->hang_after_us > 0 ||
            rk_fail(error, RK_ERROR_USAGE, "--hang-after must be more than 0")) &&
           rk_option_parse_duration("--hold", hold, &options->hold_us, error) &&
           rk_option_parse_count("--cores", cores, 0, &options->cores, error) &&
           (options->launch[0] ||
            rk_fail(error, RK_ERROR_USAGE, "give the launch line: rankle %s -- mpirun -n 4 ./app",
                    records ? "record --ranks 2" : "run"));
}

static int end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status)) {
        return WEXITSTATUS(wait_status);
    }
    // A shell leaves a loop only for a command that died of Ctrl-C, not one that exited with 130.
    rk_signal_take_default(WTERMSIG(wait_status));
    return 128 + WTERMSIG(wait_status);
}

static int run_run(const RkCommand *command, char **argv, GError **error)
{
    RkRunOptions options = {.hang_after_us = DEFAULT_HANG_AFTER_US, .hold_us = DEFAULT_HOLD_US};
    RkProgress progress = rk_progress_line_use(&(RkProgressLine){0});
    int wait_status =
        parse(command, argv, &options, error)
            ? rk_run(&options, (RkRunOutput){rk_output_show_report, rk_output_say, progress}, error)
            : W_EXITCODE(RK_EXIT_OWN_FAILURE, 0);
    g_strfreev(options.launch);
    g_free(options.folder);
    g_free(options.program);
    rk_rank_set_free(options.record.ranks);
    return end_like(wait_status);
}

const RkCommand rk_command_run = {
    .name = "run",
    .arguments = "-- LAUNCH...",
    .summary = "Run a job, and say why if it dies or hangs",
    .description =
        "LAUNCH is the line that you already type, such as `mpirun -n 64 ./app`.\n"
        "The status is the job's own; 1 if LAUNCH is a launcher whose 0 hides a failure;\n"
        "124 if Rankle ended a hung job; 125 if Rankle itself failed.\n",
    .run = run_run,
    .takes_launch = true,
};

const RkCommand rk_command_record = {
    .name = "record",
    .arguments = "--ranks SET -- LAUNCH...",
    .summary = "Run a job, and log what some ranks receive, for `rankle replay`",
    .description =
        "It does all that `rankle run` does, and gives the same statuses.\n"
        "A log can grow by hundreds of megabytes a second. At --max-size, or when the disk\n"
        "is nearly full, recording stops and the job goes on.\n",
    .run = run_run,
    .takes_launch = true,
};

static int run_standby(const RkCommand *command G_GNUC_UNUSED, char **argv, GError **error)
{
    return end_like(rk_standby_run(argv + 1, error));
}

const RkCommand rk_command_standby = {
    .name = RK_STANDBY_COMMAND,
    .arguments = "",
    .run = run_standby,
};
