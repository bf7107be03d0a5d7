#include "common/base/error.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "faces/cli/where.h"
#include "front_end/stacks/stacks.h"

static bool parse_ranks(const char *text, RkStacksRequest *request, GError **error)
{
    if (text && !(request->ranks = rk_rank_set_parse(text, RK_MAX_RANKS, error))) {
        g_prefix_error(error, "--ranks: ");
        return false;
    }
    return !text || *text ||
           rk_fail(error, RK_ERROR_USAGE, "--ranks is empty; write it like 0-3,8");
}

static bool check_request(const RkStacksRequest *request, GError **error)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (request->debuginfod && !(servers && *servers)) {
        return rk_fail(error, RK_ERROR_USAGE, "--debuginfod needs the servers in DEBUGINFOD_URLS");
    }
    return request->samples == 1 || request->cores->len == 0 ||
           rk_fail(error, RK_ERROR_USAGE, "--samples needs a running job; a core is one moment");
}

static bool parse(const RkCommand *command, char **argv, RkStacksRequest *request, RkOutput *output,
                  RkJobLocationOptions *where, GError **error)
{
    g_autofree char *ranks = NULL, *samples = NULL, *interval = NULL, *timeout = NULL;
    gboolean locals = false, no_pause = false, debuginfod = false;
    const GOptionEntry entries[] = {
        {"ranks", 0, 0, G_OPTION_ARG_FILENAME, &ranks, "Read only these ranks, as in 0-3,8", "SET"},
        {"samples", 0, 0, G_OPTION_ARG_FILENAME, &samples,
         "Look N times, and tell moving ranks from stuck", "N"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval, "Between samples (default 500ms)",
         "TIME"},
        {"locals", 0, 0, G_OPTION_ARG_NONE, &locals,
         "Show the simple variables of all ranks' frames"},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &request->program,
         "The executable that is the rank", "NAME"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         "For a rank to stop, or a node to answer (default 10s)", "TIME"},
        {"no-pause", 0, 0, G_OPTION_ARG_NONE, &no_pause,
         "Stop nothing; reads sleeping threads only"},
        {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &debuginfod,
         "Fetch debug files from DEBUGINFOD_URLS"},
        {NULL},
    };
    g_auto(GStrv) targets = rk_command_parse(
        command, argv, (const GOptionEntry *[]){where->entries, entries, output->entries, NULL},
        error);
    bool ok = targets && rk_where_options_check(where, targets, error) &&
              rk_output_check(output, error) &&
              rk_output_check_inputs(output, (const char *const *)targets, error) &&
              parse_ranks(ranks, request, error) &&
              rk_option_parse_count("--samples", samples, 1, &request->samples, error) &&
              rk_option_parse_duration("--interval", interval, &request->interval_us, error) &&
              rk_option_parse_duration("--timeout", timeout, &request->timeout_us, error);
    for (size_t i = 0; ok && targets[i]; i++) {
        ok = rk_stacks_add_target(request, targets[i], error);
    }
    request->locals = locals;
    request->asks_gpus = !no_pause;
    request->no_pause = no_pause;
    request->debuginfod = debuginfod;
    request->complete = ok && (output->all_frames || output->format->shows_all);
    return ok && check_request(request, error);
}

static int run_stacks(const RkCommand *command, char **argv, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    g_auto(RkOutput) output = {0};
    rk_output_init(&output);
    g_auto(RkJobLocationOptions) where = {0};
    rk_where_options_init(&where);
    RkProgress progress = rk_progress_line_use(&(RkProgressLine){0});
    g_autoptr(RkReport) report = parse(command, argv, request, &output, &where, error)
                                     ? rk_stacks_collect(request, &where.where, progress, error)
                                     : NULL;
    if (!report || !rk_output_write_report(&output, report, error)) {
        return RK_EXIT_UNABLE;
    }
    if (report->stacks->len == 0) {
        const GPtrArray *unreached = report->unreached->items;
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "no rank could be read: %s",
                    unreached->len ? ((RkLabel *)unreached->pdata[0])->text
                                   : "those processes are none of the ranks in --ranks");
        return RK_EXIT_UNABLE;
    }
    return RK_EXIT_DONE;
}

const RkCommand rk_command_stacks = {
    .name = "stacks",
    .arguments = "[TARGET...]",
    .summary = "Show where every rank is, as one tree, and name the odd one",
    .description = "TARGET is a process id (a launcher stands for its ranks), core files, or a\n"
                   "folder of them. With none, it is your one running job.\n",
    .run = run_stacks,
};
