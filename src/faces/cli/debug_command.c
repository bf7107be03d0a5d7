#include "common/base/error.h"

#include "common/base/hung_files.h"
#include "common/base/same_file.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "common/rank_interface/replay_log.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "faces/cli/prompt.h"
#include "faces/cli/where.h"
#include "faces/web/web.h"
#include "front_end/commands/command_file.h"
#include "front_end/session/requests.h"
#include "front_end/session/starting.h"
#include "front_end/stacks/stacks.h"
#include "node/target/core_file.h"

#define DEFAULT_TIMEOUT_US G_TIME_SPAN_MINUTE

// An unattended job runs until its own time limit, unless --timeout says otherwise.
#define OFFLINE_TIMEOUT_US (365 * G_TIME_SPAN_DAY)

typedef struct {
    GPtrArray *commands; // Of -ex and -x, in their order.
    char **launch, **targets;
    char **words; // The whole command line.
    char *debugger, *program, *format, *page;
    bool has_timeout;
    gboolean is_batch, is_web, records_heap;
    uint32_t port;
    int64_t timeout_us;
    RkJobLocationOptions where;
    RkReplayOptions replay; // Its path is NULL but for `rankle replay`.
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_ptr_array_unref(arguments->commands);
    g_strfreev(arguments->targets);
    g_free(arguments->debugger);
    g_free(arguments->program);
    g_free(arguments->format);
    g_free(arguments->page);
    rk_where_options_clear(&arguments->where);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

// Takes out what GOption cannot parse: gdb's one-dash options, and the launch line.
static char **take_gdbs_options(char **argv, Arguments *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) rest = g_strv_builder_new();
    for (; *argv && !arguments->launch; argv++) {
        if (rk_text_matches(*argv, "-- --args")) {
            arguments->launch = argv + 1;
        } else if (rk_text_matches(*argv, "-ex --ex") && argv[1]) {
            g_ptr_array_add(arguments->commands, g_strdup(*++argv));
        } else if (g_str_equal(*argv, "-x") && argv[1]) {
            g_autofree char **lines = rk_command_file_read(*++argv, error);
            if (!lines) {
                return NULL;
            }
            for (char **line = lines; *line; line++) {
                g_ptr_array_add(arguments->commands, *line);
            }
        } else {
            g_strv_builder_add(rest, g_str_equal(*argv, "-batch") ? "--batch" : *argv);
        }
    }
    return g_strv_builder_end(rest);
}

static bool parse_replay(const char *rank, Arguments *arguments, GError **error)
{
    if (arguments->launch || !arguments->targets[0] || arguments->targets[1]) {
        return rk_fail(
            error, RK_ERROR_USAGE,
            "give one folder or log of `rankle record`: rankle replay DIR. The arguments "
            "are the recorded ones, and --program names a rebuilt or moved program");
    }
    arguments->replay = (RkReplayOptions){arguments->targets[0], arguments->program, RK_NO_RANK};
    return rk_option_parse_count("--rank", rank, 0, &arguments->replay.rank, error);
}

static bool parse(const RkCommand *command, char **argv, Arguments *arguments, GError **error)
{
    g_autofree char *timeout = NULL, *port = NULL, *rank = NULL;
    gboolean ignores_sent_data = false;
    bool replays = g_str_equal(command->name, "replay");
    const GOptionEntry replay_entries[] = {
        {"rank", 0, 0, G_OPTION_ARG_FILENAME, &rank, "The rank, if several were recorded", "R"},
        {"ignore-sent-data", 0, 0, G_OPTION_ARG_NONE, &ignores_sent_data,
         "Go on where the rank sends other bytes than it did, such as a struct's padding"},
        {NULL},
    };
    const GOptionEntry entries[] = {
        {"batch", 0, 0, G_OPTION_ARG_NONE, &arguments->is_batch,
         "Run the commands of -ex and -x, and leave"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->page,
         "With --batch, also write the session as a page", "FILE.html"},
        {"web", 0, 0, G_OPTION_ARG_NONE, &arguments->is_web, "Show the job in a browser"},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &port, "For --web (default: a free one)", "N"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &arguments->format,
         "text (default), or json: a line for each command", "FORMAT"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         "In batch mode, for ranks to stop (default 1m, or with -o no limit)", "TIME"},
        {"heap", 0, 0, G_OPTION_ARG_NONE, &arguments->records_heap,
         "In a launched job, record who allocates each block, for the command `heap`"},
        {"debugger", 0, 0, G_OPTION_ARG_FILENAME, &arguments->debugger, "The gdb to use",
         "PROGRAM"},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &arguments->program,
         replays ? "The program, if it was rebuilt or moved" : "The executable that is the rank",
         "NAME"},
        {NULL},
    };
    g_auto(GStrv) rest = take_gdbs_options(argv, arguments, error);
    arguments->targets =
        rest ? rk_command_parse(
                   command, rest,
                   (const GOptionEntry *[]){
                       entries, replays ? replay_entries : arguments->where.entries, NULL},
                   error)
             : NULL;
    if (!arguments->targets ||
        !rk_where_options_check(&arguments->where, arguments->targets, error) ||
        !rk_option_parse_duration("--timeout", timeout, &arguments->timeout_us, error) ||
        !rk_option_parse_count("--port", port, 1, &arguments->port, error)) {
        return false;
    }
    arguments->words = argv;
    arguments->has_timeout = timeout != NULL;
    if (arguments->page && !arguments->is_batch) {
        return rk_fail(error, RK_ERROR_USAGE, "-o goes with --batch");
    }
    if (arguments->is_web ? arguments->is_batch || arguments->format : port != NULL) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "--web goes with --port, and not with --batch or --format");
    }
    if (arguments->format && !rk_text_matches(arguments->format, "text json")) {
        return rk_fail(error, RK_ERROR_USAGE, "--format: '%s' is neither text nor json",
                       arguments->format);
    }
    if (ignores_sent_data) {
        g_setenv(RK_REPLAY_IGNORE_VARIABLE, "1", true);
    }
    if (replays) {
        return parse_replay(rank, arguments, error);
    }
    if (arguments->records_heap &&
        (arguments->targets[0] || arguments->where.where.job || arguments->where.hosts)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "--heap must be there as the job starts; give its launch line after --");
    }
    if (arguments->launch &&
        (arguments->targets[0] || arguments->where.where.job || arguments->where.hosts)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "name either a job that runs, or a launch line after --");
    }
    return !arguments->launch || arguments->launch[0] ||
           rk_fail(error, RK_ERROR_USAGE,
                   "give the launch line: rankle debug -- mpirun -n 4 ./app");
}

static bool has_command(const Arguments *arguments, const char *names)
{
    RK_FOREACH (const char, line, arguments->commands) {
        g_autofree char *word = rk_take_word(line, &(const char *){NULL});
        if (rk_text_matches(word, names)) {
            return true;
        }
    }
    return false;
}

static bool add_target(RkStacksRequest *request, const char *target, GError **error)
{
    bool is_pid = g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT32, NULL, NULL);
    if (!is_pid && rk_path_test(target, G_FILE_TEST_IS_REGULAR) &&
        g_file_test(target, G_FILE_TEST_IS_EXECUTABLE) && !rk_core_is_core_file(target)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "to launch a program, put -- before it: rankle debug -- %s", target);
    }
    return rk_stacks_add_target(request, target, error);
}

static bool start(RkSession *session, Arguments *arguments, RkAnswers *answers, GError **error)
{
    if (arguments->replay.path) {
        return rk_session_replay(session, rk_session_obtain_app(session, NULL, error),
                                 &arguments->replay, answers, error);
    }
    const RkJobLocation *where = &arguments->where.where;
    bool is_named = arguments->launch || arguments->targets[0] || where->job || where->hosts;
    if (!is_named && has_command(arguments, "launch attach source")) {
        return true;
    }
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    for (char **target = arguments->targets; *target; target++) {
        if (!add_target(request, *target, error)) {
            return false;
        }
    }
    RkApp *app = rk_session_obtain_app(session, NULL, error);
    app->plan.argv = g_strdupv(arguments->launch);
    app->plan.shares_stdin =
        arguments->is_batch && !isatty(STDIN_FILENO) && !has_command(arguments, "input source");
    g_autoptr(GError) failure = NULL;
    bool ok = arguments->launch
                  ? rk_session_launch(session, app, answers, &failure)
                  : rk_session_attach(session, app, request, where, answers, &failure);
    // With no job of the user's to be found, the session begins empty.
    if (!ok && (is_named || failure->code != RK_ERROR_ABSENT)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (!ok && !arguments->is_batch) {
        rk_session_say(answers, NULL, false,
                       "No job of yours runs here. `launch $a{8} ./app` starts one, and `help` "
                       "lists the commands.");
    }
    return true;
}

static int debug_in_browser(Arguments *arguments, RkSessionOptions options, GError **error)
{
    g_autoptr(RkWeb) web = rk_web_new(arguments->port, &options, error);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    if (!web || !start(rk_web_debugger(web), arguments, answers, error)) {
        return RK_EXIT_UNABLE;
    }
    rk_web_serve(web, answers, arguments->commands);
    return RK_EXIT_DONE;
}

static int debug_at_prompt(Arguments *arguments, RkSessionOptions options, RkOffline *offline,
                           GError **error)
{
    RkConsole console = {.is_json = rk_text_matches(arguments->format, "json"),
                         .is_batch = true,
                         .offline = offline};
    console.render = console.is_json ? (RkRenderOptions){0} : rk_output_terminal_options(stdout);
    bool is_interactive =
        !arguments->is_batch && !console.is_json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    options.render = console.render;
    options.render.colour &= !offline; // A stack tree's text goes into the page too.
    options.is_unattended = options.watch.debugs_crash = offline != NULL;
    options.note_stacks = offline ? rk_console_note_stacks : NULL;
    options.note_events = offline ? rk_console_note_events : NULL;
    options.show_output = rk_console_show_output;
    options.show_traces = console.is_json ? NULL : rk_console_show_traces;
    options.data = &console;
    options.forwarding = console.is_json ? RK_FORWARD_TO_STDERR : RK_FORWARD_TO_STDOUT;
    options.is_patient = true;
    g_autoptr(RkSession) session = console.session = rk_session_new(&options);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_offline_begin(offline, session);
    if (!start(session, arguments, answers, error)) {
        rk_offline_conclude(offline, *error);
        return RK_EXIT_UNABLE;
    }
    if (offline && !arguments->has_timeout) {
        rk_session_set_timeout(session, OFFLINE_TIMEOUT_US);
    }
    rk_console_show(&console, answers);
    for (size_t i = 0; i < arguments->commands->len && !session->is_over; i++) {
        rk_console_run(&console, arguments->commands->pdata[i]);
    }
    rk_console_finish(&console);
    console.is_batch = !is_interactive;
    if (is_interactive) {
        rk_prompt_run(&console);
    } else if (!arguments->is_batch) {
        rk_prompt_run_plainly(&console);
    }
    rk_offline_conclude(offline, NULL);
    g_free(console.repeated);
    return console.has_failed && !is_interactive ? RK_EXIT_UNABLE : RK_EXIT_DONE;
}

// Any word of the command line or of a command may name a file that is read.
static char **list_inputs(const Arguments *arguments)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **word = arguments->words; *word; word++) {
        if (g_str_equal(*word, "-x") && word[1]) {
            g_strv_builder_add(builder, word[1]);
        }
    }
    for (char **word = arguments->launch ? arguments->launch : arguments->targets; *word; word++) {
        g_strv_builder_add(builder, *word);
    }
    RK_FOREACH (const char, line, arguments->commands) {
        g_auto(GStrv) words = g_strsplit_set(line, " \t<>\"'", -1);
        for (char **word = words; *word; word++) {
            g_strv_builder_add(builder, *word);
        }
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return rk_paths_in_words((const char *const *)words);
}

// Returns the launch line that the page gives, or NULL. A replay's own would mean nothing to a
// user.
static char **list_launch_words(const Arguments *arguments)
{
    const RkReplayOptions *replay = &arguments->replay;
    if (!replay->path) {
        return g_strdupv(arguments->launch);
    }
    g_autofree char *rank =
        replay->rank == RK_NO_RANK ? NULL : g_strdup_printf("--rank=%u", replay->rank);
    return g_strdupv((char *[]){"rankle", "replay", (char *)replay->path, rank, NULL});
}

static int debug_offline(Arguments *arguments, RkSessionOptions options, GError **error)
{
    g_auto(GStrv) inputs = list_inputs(arguments), launch = list_launch_words(arguments);
    g_autoptr(RkOffline) offline =
        rk_offline_new(arguments->page, (const char *const *)inputs, launch, error);
    if (!offline) {
        return RK_EXIT_UNABLE;
    }
    if (launch && arguments->commands->len == 0) {
        g_ptr_array_add(arguments->commands, g_strdup("continue"));
    }
    int status = debug_at_prompt(arguments, options, offline, error);
    return rk_offline_finish(offline, *error ? NULL : error) ? status : RK_EXIT_UNABLE;
}

static int run_debug(const RkCommand *command, char **argv, GError **error)
{
    g_auto(Arguments) arguments = {g_ptr_array_new_with_free_func(g_free),
                                   .timeout_us = DEFAULT_TIMEOUT_US};
    rk_where_options_init(&arguments.where);
    if (!parse(command, argv, &arguments, error)) {
        return RK_EXIT_UNABLE;
    }
    rk_reserve_streams();
    RkSessionOptions options = {{arguments.replay.path ? NULL : arguments.program,
                                 arguments.debugger ? arguments.debugger : "",
                                 rk_progress_line_use(&(RkProgressLine){0}),
                                 .records_heap = arguments.records_heap},
                                .timeout_us = arguments.timeout_us};
    return arguments.is_web ? debug_in_browser(&arguments, options, error)
           : arguments.page ? debug_offline(&arguments, options, error)
                            : debug_at_prompt(&arguments, options, NULL, error);
}

const RkCommand rk_command_debug = {
    .name = "debug",
    .arguments = "[-ex COMMAND]... [-x FILE] [TARGET... | -- LAUNCH...]",
    .summary = "Steer all ranks from one prompt with gdb's commands, or from a browser",
    .description =
        "-ex runs a command, and -x those in a file. TARGET is as for `rankle stacks`.\n"
        "LAUNCH is the line that you already type. At the prompt, `help` lists the commands.\n",
    .run = run_debug,
};

const RkCommand rk_command_replay = {
    .name = "replay",
    .arguments = "DIR [--rank R] [-ex COMMAND]... [-x FILE]",
    .summary = "Run one recorded rank again, alone and under the debugger",
    .description =
        "DIR is the folder of `rankle record`, or one log in it. The rank gets all its input\n"
        "from the log, and the files that it writes go into a folder of their own.\n"
        "The commands and the statuses are those of `rankle debug`.\n",
    .run = run_debug,
};
