#include "faces/dap/launch.h"

#include "common/base/error.h"
#include "faces/dap/breakpoints.h"
#include "faces/dap/resume.h"
#include "faces/dap/threads.h"
#include "front_end/commands/interpreter.h"
#include "front_end/session/starting.h"

// The job runs, or shows its first stop, once it has started and the editor has set its
// breakpoints.
static void begin_if_ready(RkAdapter *adapter, GError **error)
{
    if (!adapter->is_started || !adapter->is_configured) {
        return;
    }
    const RkApp *app = adapter->session->apps->pdata[0];
    if (adapter->stops_at_entry) {
        rk_dap_update_threads(adapter, app->states, app->plan.argv ? "entry" : NULL);
    } else {
        json_decref(rk_dap_continue(adapter, NULL, error));
    }
}

json_t *rk_dap_finish_configuring(RkAdapter *adapter, const json_t *arguments G_GNUC_UNUSED,
                                  GError **error)
{
    adapter->is_configured = true;
    begin_if_ready(adapter, error);
    return NULL;
}

static bool prepare(RkAdapter *adapter, const json_t *arguments, bool stops_by_default,
                    GError **error)
{
    const char *gdb = rk_json_text(arguments, "debugger");
    const json_t *stops = json_object_get(arguments, "stopOnEntry");
    rk_session_set_programs(adapter->session, gdb ? gdb : "",
                            rk_json_text(arguments, "rankProgram"));
    adapter->stops_at_entry = stops ? json_is_true(stops) : stops_by_default;
    return !adapter->is_started ||
           rk_fail(error, RK_ERROR_USAGE,
                   "this session has its job; `launch` in the console adds one");
}

static void report_start(RkAdapter *adapter, const RkAnswers *answers, GError **error)
{
    g_autofree char *text = rk_dap_format(adapter, answers, false);
    rk_wire_print(&adapter->wire, "console", text);
    adapter->is_started = true;
    // The editor then hides its buttons for going back.
    if (!((const RkApp *)adapter->session->apps->pdata[0])->plan.replay_files) {
        rk_wire_emit(&adapter->wire, "capabilities",
                     json_pack("{s:{s:b}}", "capabilities", "supportsStepBack", false));
    }
    rk_dap_update_breakpoints(adapter);
    rk_dap_update_threads(adapter, NULL, NULL);
    begin_if_ready(adapter, error);
}

// @value is a list of words, or one string that is split as a shell would split it.
static bool add_words(GStrvBuilder *words, const json_t *value, GError **error)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!json_is_string(json_array_get(value, i))) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "\"launcher\" and \"args\" must hold only strings");
        }
        g_strv_builder_add(words, json_string_value(json_array_get(value, i)));
    }
    return rk_launch_add_words(words, json_string_value(value), error);
}

static bool read_plan(const json_t *arguments, RkLaunchPlan *plan, GError **error)
{
    const char *program = rk_json_text(arguments, "program"), *name;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new(), variables = g_strv_builder_new();
    if (!program) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "give \"program\", and perhaps \"launcher\": \"mpirun -n 4\"");
    }
    bool ok = add_words(words, json_object_get(arguments, "launcher"), error);
    g_strv_builder_add(words, program);
    ok = ok && add_words(words, json_object_get(arguments, "args"), error);
    json_t *value;
    json_object_foreach (json_object_get(arguments, "env"), name, value) {
        g_autofree char *setting = g_strconcat(name, "=", json_string_value(value), NULL);
        g_strv_builder_add(variables, setting);
        ok = ok && (json_is_string(value) ||
                    rk_fail(error, RK_ERROR_USAGE, "in \"env\", %s must be a string", name));
    }
    rk_launch_plan_clear(plan);
    *plan = (RkLaunchPlan){g_strv_builder_end(words), g_strv_builder_end(variables),
                           g_strdup(rk_json_text(arguments, "cwd"))};
    return ok;
}

static bool start(RkAdapter *adapter, RkApp *app, const json_t *arguments, RkAnswers *answers,
                  GError **error)
{
    const json_t *rank = json_object_get(arguments, "rank");
    RkReplayOptions replay = {rk_json_text(arguments, "replay"), rk_json_text(arguments, "program"),
                              rank ? (uint32_t)json_integer_value(rank) : RK_NO_RANK};
    if (!replay.path) {
        return read_plan(arguments, &app->plan, error) &&
               rk_session_launch(adapter->session, app, answers, error);
    }
    if (rank && (!json_is_integer(rank) || json_integer_value(rank) != replay.rank)) {
        return rk_fail(error, RK_ERROR_USAGE, "\"rank\" must be a rank's number");
    }
    return rk_session_replay(adapter->session, app, &replay, answers, error);
}

json_t *rk_dap_launch(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    RkApp *app = prepare(adapter, arguments, false, error)
                     ? rk_session_obtain_app(adapter->session, "a", error)
                     : NULL;
    if (app && start(adapter, app, arguments, answers, error)) {
        report_start(adapter, answers, error);
    }
    return NULL;
}

static void attach_to_process(RkAdapter *adapter, json_int_t id, GError **error)
{
    if (id < 1 || id > G_MAXINT32) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "%" JSON_INTEGER_FORMAT " is not a process id",
                    id);
        return;
    }
    pid_t pid = (pid_t)id;
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    g_array_append_val(request->pids, pid);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    RkApp *app = rk_session_obtain_app(adapter->session, "a", error);
    if (app &&
        rk_session_attach(adapter->session, app, request, &(RkJobLocation){0}, answers, error)) {
        report_start(adapter, answers, error);
    }
}

// The user has written @arguments for the command `attach`, which parses them.
static void attach_by_command(RkAdapter *adapter, const char *arguments, GError **error)
{
    g_autofree char *line = g_strconcat("attach $a ", arguments, NULL);
    g_auto(RkReply) reply = rk_session_run_line(adapter->session, NULL, line, false);
    g_autofree char *failure = rk_dap_format(adapter, reply.answers, true);
    if (reply.has_failed) {
        g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET, failure);
    } else {
        report_start(adapter, reply.answers, error);
    }
}

json_t *rk_dap_attach(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    if (!prepare(adapter, arguments, true, error)) {
        return NULL;
    }
    const json_t *target = json_object_get(arguments, "target");
    if (json_is_integer(target)) {
        attach_to_process(adapter, json_integer_value(target), error);
    } else {
        attach_by_command(adapter, json_string_value(target), error);
    }
    return NULL;
}
