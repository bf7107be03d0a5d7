/* app_commands.c: starting, ending and feeding applications. */
#include "front_end/commands/invocation.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/base/signal_names.h"
#include "common/base/text.h"
#include "front_end/commands/compare_commands.h"
#include "front_end/commands/launch_options.h"
#include "front_end/commands/next_run.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/requests.h"
#include "front_end/session/resuming.h"
#include "front_end/session/run_control.h"
#include "front_end/session/starting.h"
#include "front_end/session/waits.h"
#include "front_end/stacks/stacks.h"

#include <signal.h>
#include <string.h>

// The words of "[$NAME[{COUNT}]] ...".
typedef struct {
    char *name, *count;
    char **words; // The first is the command's name, for GOption.
} Line;

static void line_clear(Line *line)
{
    g_free(line->name);
    g_free(line->count);
    g_strfreev(line->words);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, line_clear)

static bool parse_line(const RkInvocation *call, const GOptionEntry *entries, Line *line,
                       GError **error)
{
    g_autoptr(GRegex) prefix = g_regex_new("^\\$(\\w+)(?:\\{(\\d+)\\})?(?:\\s+|$)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int length = 0;
    if (g_regex_match(prefix, call->arguments, 0, &match)) {
        line->name = g_match_info_fetch(match, 1);
        line->count = g_match_info_get_match_count(match) > 2 ? g_match_info_fetch(match, 2) : NULL;
        g_match_info_fetch_pos(match, 0, NULL, &length);
    }
    g_autofree char *text = g_strjoin(" ", call->name, call->arguments + length, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    // Unknown options belong to the program, and so does everything after a launcher's name.
    g_option_context_set_ignore_unknown_options(context, true);
    g_option_context_set_strict_posix(context, !line->count && g_str_equal(call->name, "launch"));
    g_option_context_add_main_entries(context, entries, NULL);
    return g_shell_parse_argv(text, NULL, &line->words, error) &&
           g_option_context_parse_strv(context, &line->words, error);
}

static bool check_variables(char **variables, GError **error)
{
    for (; variables && *variables; variables++) {
        if (!**variables || !strchr(*variables + 1, '=')) {
            return rk_fail(error, RK_ERROR_USAGE, "--env takes NAME=VALUE, not '%s'", *variables);
        }
    }
    return true;
}

static bool make_plan(const RkInvocation *call, Line *line, RkLaunchPlan *plan, GError **error)
{
    g_autofree char *arguments = NULL, *launcher = NULL, *launcher_arguments = NULL;
    const GOptionEntry entries[] = {
        {"args", 0, 0, G_OPTION_ARG_FILENAME, &arguments},
        {"launcher", 0, 0, G_OPTION_ARG_FILENAME, &launcher},
        {"launcher-args", 0, 0, G_OPTION_ARG_FILENAME, &launcher_arguments},
        {"launcher-input", 0, 0, G_OPTION_ARG_FILENAME, &plan->input},
        {"workdir", 0, 0, G_OPTION_ARG_FILENAME, &plan->folder},
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plan->variables},
        {NULL},
    };
    RkInvocation spelt = *call;
    g_autofree char *text = rk_launch_options_spell_out(call->arguments, error);
    spelt.arguments = text;
    if (!text || !parse_line(&spelt, entries, line, error) ||
        !check_variables(plan->variables, error)) {
        return false;
    }
    if ((launcher || launcher_arguments) && !line->count) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "a launcher and its arguments need a count of ranks, as in: launch $a{8}");
    }
    if (!line->words[1]) {
        return rk_fail(error, RK_ERROR_USAGE, "name the program, as in: launch $a{8} ./app");
    }
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (line->count) {
        g_autofree char *front = g_strjoin(" ",
                                           launcher                   ? launcher
                                           : g_getenv("SLURM_JOB_ID") ? "srun"
                                                                      : "mpirun",
                                           "-n", line->count, launcher_arguments, NULL);
        if (!rk_launch_add_words(words, front, error)) {
            return false;
        }
    }
    for (char **word = line->words + 1; *word; word++) {
        g_strv_builder_add(words, *word);
    }
    bool ok = rk_launch_add_words(words, arguments, error);
    plan->argv = g_strv_builder_end(words);
    return ok;
}

static bool run_launch(const RkInvocation *call, GError **error)
{
    g_auto(Line) line = {0};
    RkLaunchPlan plan = {0};
    RkApp *app = make_plan(call, &line, &plan, error)
                     ? rk_session_obtain_app(call->session, line.name, error)
                     : NULL;
    if (!app) {
        rk_launch_plan_clear(&plan);
        return false;
    }
    app->plan = plan;
    return rk_session_launch(call->session, app, call->reply->answers, error);
}

static bool run_attach(const RkInvocation *call, GError **error)
{
    g_auto(Line) line = {0};
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    g_autofree char *job = NULL, *list = NULL;
    const GOptionEntry entries[] = {
        {"job", 0, 0, G_OPTION_ARG_FILENAME, &job},
        {"hosts", 0, 0, G_OPTION_ARG_FILENAME, &list},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &request->program},
        {NULL},
    };
    bool ok = parse_line(call, entries, &line, error);
    for (size_t i = 1; ok && line.words[i]; i++) {
        if (!job && g_regex_match_simple("^[\\d_]+\\.\\d+$", line.words[i], 0, 0)) {
            job = g_strdup(line.words[i]);
        } else {
            ok = rk_stacks_add_target(request, line.words[i], error);
        }
    }
    g_autoptr(GPtrArray) hosts = ok && list ? rk_host_list_parse(list, error) : NULL;
    RkApp *app =
        ok && (hosts || !list) ? rk_session_obtain_app(call->session, line.name, error) : NULL;
    return app && rk_session_attach(call->session, app, request, &(RkJobLocation){job, hosts},
                                    call->reply->answers, error);
}

// Serves run and start.
static bool run_again(const RkInvocation *call, GError **error)
{
    RkSession *session = call->session;
    bool resumes = g_str_equal(call->name, "run");
    if (!resumes && rk_is_script(session, call->arguments)) {
        return rk_start_script(call, error);
    }
    g_autoptr(GPtrArray) apps =
        rk_session_list_restartable(session, call->is_everywhere ? NULL : call->ranks, error);
    if (!apps) {
        return false;
    }
    g_autoptr(RkAnswers) arrivals = rk_answers_new();
    RK_FOREACH (RkApp, app, apps) {
        if (*call->arguments && !rk_app_replace_arguments(app, call->arguments, error)) {
            return false;
        }
        g_autoptr(RkRankSet) stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED);
        bool is_at_start = app->watch && !app->has_moved && !app->has_new_plan &&
                           rk_rank_set_count(stopped) >= rk_app_count_ranks(app);
        bool needs_restart = !is_at_start || *call->arguments || !resumes;
        if (needs_restart && !rk_session_restart(session, app, arrivals, error)) {
            return false;
        }
    }
    RK_FOREACH (const RkAnswer, arrival, arrivals->items) {
        if (arrival->error || !resumes || rk_answer_as(arrival, &rk_plain_text_schema)) {
            rk_answers_add(call->reply->answers, arrival);
        }
    }
    g_autoptr(RkSelection) ranks = rk_selection_new_whole(apps);
    if (resumes) {
        rk_resume_ranks(session, ranks, &(RkResume){RK_RESUME_CONTINUE}, call->reply->answers);
        rk_session_await_ranks(session, ranks, call->is_batch, call->reply->answers);
    }
    return true;
}

static RkSelection *choose_ranks(const RkInvocation *call, const char *text, GError **error)
{
    g_autoptr(RkSelection) ranks =
        *text ? rk_selection_parse(text, call->session->apps, call->session->sets, error)
              : rk_selection_copy(call->ranks);
    return ranks && rk_selection_check_whole(ranks, call->name, error) ? g_steal_pointer(&ranks)
                                                                       : NULL;
}

// Lets a job outlive the session, once all its ranks have been released or have ended.
static void disown(const RkInvocation *call, RkApp *app)
{
    RkForwarding forwarding = call->session->options.forwarding;
    RkAnswers *answers = call->reply->answers;
    if (app->io.output >= 0 && !app->io.is_forwarded) {
        g_autofree char *file = rk_output_forwarder_name_file(app->name, app->launcher);
        g_autoptr(GError) error = NULL;
        if (!rk_output_forwarder_start(&app->io, app->name, file, forwarding, &error)) {
            rk_selection_refuse(NULL, &rk_output_forwarded_schema,
                                &(RkOutputForwarded){.failure = error->message}, answers);
        } else if (forwarding == RK_FORWARD_TO_FILE) {
            rk_selection_reply(NULL, &rk_output_forwarded_schema, &(RkOutputForwarded){file},
                               answers);
        }
    }
    rk_app_disown(app, answers);
}

static bool run_release(const RkInvocation *call, GError **error)
{
    g_autoptr(RkSelection) ranks = choose_ranks(call, call->arguments, error);
    if (!ranks) {
        return false;
    }
    // Ctrl-C cannot end this wait. The agent would release the ranks all the same, and a job that
    // had not been disowned would then be ended with the session.
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        rk_app_ask_to_leave(part->app, part->ranks, &rk_release_schema, NULL, call->reply->answers);
    }
    rk_session_catch_up(call->session);
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(part->app, RK_IS_LIVE);
        if (rk_rank_set_is_empty(live)) {
            disown(call, part->app);
        }
    }
    rk_take_events(call->session, call->reply->answers);
    return true;
}

static int parse_signal(const char *text)
{
    for (int number = 1; number < SIGRTMIN; number++) {
        g_autofree char *digits = g_strdup_printf("%d", number);
        if (g_str_equal(text, digits)) {
            return number;
        }
    }
    return rk_signal_from_abbreviation(text + (g_str_has_prefix(text, "SIG") ? 3 : 0));
}

static bool run_kill(const RkInvocation *call, GError **error)
{
    RkSession *session = call->session;
    const char *name;
    g_autofree char *set = rk_take_word(call->arguments, &name);
    int number = *name ? parse_signal(name) : SIGKILL;
    g_autoptr(RkSelection) ranks = number ? choose_ranks(call, set, error) : NULL;
    if (!ranks) {
        return number ? false
                      : rk_fail(error, RK_ERROR_USAGE,
                                "'%s' is not a signal; write it like TERM or 15", name);
    }
    rk_session_ask(session, ranks, &rk_kill_schema, &(RkKill){number}, call->reply->answers);
    rk_take_events(session, call->reply->answers);
    return true;
}

static bool run_input(const RkInvocation *call, GError **error)
{
    if (call->ranks->len != 1) {
        return rk_fail(error, RK_ERROR_USAGE, "say whose input it is, as in: input $a::TEXT");
    }
    RkJobIo *io = &g_array_index(call->ranks, RkAppRanks, 0).app->io;
    if (!rk_job_io_check_input(io, error)) {
        return false;
    }
    const char *text = call->arguments;
    g_autofree char *contents = NULL;
    size_t size;
    if (g_str_equal(text, "-eof")) {
        rk_job_io_send(io, "", 0, true);
    } else if (!g_str_has_prefix(text, "< ")) {
        rk_job_io_send_line(io, text);
    } else if (g_file_get_contents(text + 2, &contents, &size, error)) {
        rk_job_io_send(io, contents, size, false);
    } else {
        return false;
    }
    return true;
}

const RkDebugCommand rk_app_commands[] = {
    {"launch", "",
     "$NAME{COUNT} [-a|--args WORDS] [-l|--launcher COMMAND] [-g|--launcher-args WORDS] "
     "[-i|--launcher-input FILE] [-e|--env NAME=VALUE] [-d|--workdir DIR] PROGRAM [ARG...]\n"
     "launch [$NAME] LAUNCH...",
     "Start an application, and stop at its start", run_launch, RK_NEEDS_ARGUMENTS},
    {"attach", "", "[$NAME] [PID... | CORE... | JOB.STEP | --job ID | --hosts LIST]",
     "Stop a job that runs already, or open cores", run_attach},
    {"run", "r", "[ARG...]", "Start again with the same breakpoints, and run", run_again,
     RK_NEEDS_APP},
    {"start", "", "[ARG...]", "Start again, and stop at the start", run_again, RK_NEEDS_APP},
    {"release", "detach det", "[SET]", "Let ranks go on without the debugger", run_release,
     RK_NEEDS_APP},
    {"kill", "k", "[SET [SIGNAL]]", "Kill ranks, or send them a signal", run_kill, RK_NEEDS_APP},
    {"input", "", "TEXT | < FILE | -eof", "Send a line, a file or the end to the job's stdin",
     run_input, RK_NEEDS_APP},
    {NULL},
};
