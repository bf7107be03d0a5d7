/* Three tasks share the work. One reads stdin, so that `pause` and `disconnect` are heard during
 * any request. One serves the requests in their order. The caller's own task reports the session's
 * events.
 */
#include "faces/dap/server.h"

#include "common/base/error.h"
#include "faces/dap/breakpoints.h"
#include "faces/dap/console.h"
#include "faces/dap/events.h"
#include "faces/dap/handles.h"
#include "faces/dap/launch.h"
#include "faces/dap/resume.h"
#include "faces/dap/sources.h"
#include "faces/dap/threads.h"
#include "faces/dap/values.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/session_wait.h"

typedef struct {
    const char *command;
    RkDapHandler *handle;
    bool yields_to_pause; // It only evaluates something, which `pause` may interrupt.
} RequestType;

typedef struct {
    json_t *message;
    const RequestType *type; // NULL if Rankle does not know the command.
    bool has_response;
} Request;

typedef struct {
    RkAdapter adapter;
    GQueue requests; // Request. The first is being served.
    RkCondition has_request;
    bool is_serving; // The first request has the session's turn.
    bool has_input_ended;
    json_t *disconnect; // That request, once it has come.
    GError *bad_input;
} Server;

static json_t *initialize(RkAdapter *adapter, const json_t *arguments, GError **error G_GNUC_UNUSED)
{
    static const char *const capabilities[] = {"supportsConfigurationDoneRequest",
                                               "supportsFunctionBreakpoints",
                                               "supportsConditionalBreakpoints",
                                               "supportsLogPoints",
                                               "supportsExceptionFilterOptions",
                                               "supportsExceptionInfoRequest",
                                               "supportsEvaluateForHovers",
                                               "supportsSetVariable",
                                               "supportsStepInTargetsRequest",
                                               "supportsCompletionsRequest",
                                               "supportsStepBack",
                                               "supportsSingleThreadExecutionRequests"};
    json_t *body =
        json_pack("{s:o}", "exceptionBreakpointFilters", rk_dap_list_exception_filters());
    for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
        json_object_set_new(body, capabilities[i], json_true());
    }
    adapter->line_offset = json_is_false(json_object_get(arguments, "linesStartAt1"));
    adapter->is_neovim = g_strcmp0(rk_json_text(arguments, "clientID"), "neovim") == 0;
    rk_wire_emit(&adapter->wire, "initialized", NULL);
    return body;
}

static json_t *evaluate(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    bool is_command = rk_json_text(arguments, "expression") &&
                      g_strcmp0(rk_json_text(arguments, "context"), "repl") == 0;
    return (is_command ? rk_dap_run_command : rk_dap_evaluate)(adapter, arguments, error);
}

// And "disconnect", which ends the server.
static const RequestType request_types[] = {
    {"initialize", initialize},
    {"launch", rk_dap_launch},
    {"attach", rk_dap_attach},
    {"configurationDone", rk_dap_finish_configuring},
    {"setBreakpoints", rk_dap_set_breakpoints},
    {"setFunctionBreakpoints", rk_dap_set_function_breakpoints},
    {"setExceptionBreakpoints", rk_dap_set_exception_breakpoints},
    {"threads", rk_dap_list_threads},
    {"stackTrace", rk_dap_list_frames},
    {"source", rk_dap_read_source},
    {"exceptionInfo", rk_dap_describe_exception},
    {"continue", rk_dap_continue},
    {"next", rk_dap_next},
    {"stepIn", rk_dap_step_in},
    {"stepOut", rk_dap_step_out},
    {"stepBack", rk_dap_step_back},
    {"reverseContinue", rk_dap_reverse_continue},
    {"stepInTargets", rk_dap_list_step_targets, .yields_to_pause = true},
    {"pause", rk_dap_pause},
    {"scopes", rk_dap_list_scopes},
    {"variables", rk_dap_list_variables, .yields_to_pause = true},
    {"setVariable", rk_dap_set_variable, .yields_to_pause = true},
    {"evaluate", evaluate, .yields_to_pause = true},
    {"completions", rk_dap_complete, .yields_to_pause = true},
};

static const RequestType *find_type(const char *command)
{
    for (size_t i = 0; i < G_N_ELEMENTS(request_types); i++) {
        if (g_strcmp0(command, request_types[i].command) == 0) {
            return &request_types[i];
        }
    }
    return NULL;
}

static json_t *call_handler(RkAdapter *adapter, const Request *request, GError **error)
{
    const char *command = rk_json_text(request->message, "command");
    if (!request->type) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "Rankle has no request '%s'",
                    command ? command : "");
        return NULL;
    }
    if (adapter->session->is_over) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "the session is over");
        return NULL;
    }
    return request->type->handle(adapter, json_object_get(request->message, "arguments"), error);
}

static void serve_first_request(Server *server)
{
    RkAdapter *adapter = &server->adapter;
    G_GNUC_UNUSED g_autoptr(RkTurn) turn = rk_session_take_turn(adapter->session);
    g_autofree Request *request = g_queue_peek_head(&server->requests);
    g_autoptr(json_t) message = request->message;
    g_autoptr(GError) error = NULL;
    server->is_serving = true;
    rk_wire_hold_events(&adapter->wire);
    g_autoptr(json_t) body = call_handler(adapter, request, &error);
    if (!request->has_response) {
        rk_wire_respond(&adapter->wire, message, body, error);
    }
    rk_wire_release_events(&adapter->wire);
    server->is_serving = false;
    g_queue_pop_head(&server->requests);
}

static void serve_requests(void *data)
{
    Server *server = data;
    while (server->requests.length > 0 || !(server->has_input_ended || rk_task_is_cancelled())) {
        if (server->requests.length > 0) {
            serve_first_request(server);
        } else {
            rk_wait((RkWakeUp){.condition = &server->has_request, .is_cancellable = true},
                    RK_NO_DEADLINE);
        }
    }
    rk_session_quit(server->adapter.session);
}

// The response to `pause` only acknowledges it. The ranks are halted when the request's turn comes.
static void acknowledge_pause(Server *server, Request *pause)
{
    rk_wire_respond(&server->adapter.wire, pause->message, NULL, NULL);
    pause->has_response = true;
    const Request *first = g_queue_peek_head(&server->requests);
    if (server->is_serving && first->type && first->type->yields_to_pause) {
        rk_session_interrupt(server->adapter.session);
    }
}

// Takes @message.
static void accept_request(Server *server, json_t *message)
{
    const char *command = rk_json_text(message, "command");
    if (g_strcmp0(command, "disconnect") == 0) {
        server->disconnect = message;
        rk_session_quit(server->adapter.session);
        return;
    }
    Request request = {message, find_type(command)};
    if (request.type && request.type->handle == rk_dap_pause) {
        acknowledge_pause(server, &request);
    }
    g_queue_push_tail(&server->requests, g_memdup2(&request, sizeof request));
    rk_condition_notify(&server->has_request);
}

static void read_requests(void *data)
{
    Server *server = data;
    for (json_t *message; !server->disconnect &&
                          (message = rk_wire_read(&server->adapter.wire, &server->bad_input));) {
        accept_request(server, message);
    }
    server->has_input_ended = true;
    rk_condition_notify(&server->has_request);
}

// Returns false once the session is to end.
static bool report_events(RkAdapter *adapter)
{
    G_GNUC_UNUSED g_autoptr(RkTurn) turn = rk_session_take_turn(adapter->session);
    if (rk_session_is_cancelled(adapter->session)) {
        rk_session_quit(adapter->session);
        return false;
    }
    rk_dap_serve_hits(adapter);
    rk_dap_report_events(adapter);
    return true;
}

static void show_output(const RkApp *app G_GNUC_UNUSED, const char *text, void *wire)
{
    rk_wire_print(wire, "stdout", text);
}

static void run_tasks(Server *server)
{
    G_GNUC_UNUSED g_autoptr(RkTask) worker = rk_task_start(serve_requests, server);
    G_GNUC_UNUSED g_autoptr(RkTask) reader = rk_task_start(read_requests, server);
    while (report_events(&server->adapter)) {
        RkSession *session = server->adapter.session;
        rk_session_wait(session, rk_due_hits_limit_wait(session, RK_NO_DEADLINE));
    }
}

bool rk_dap_serve(GError **error)
{
    Server server = {0};
    RkAdapter *adapter = &server.adapter;
    rk_dap_adapter_init(adapter);
    adapter->handles = rk_dap_handles_new();
    adapter->session = rk_session_new(&(RkSessionOptions){{.debugger = ""},
                                                          .timeout_us = G_TIME_SPAN_MINUTE,
                                                          .show_output = show_output,
                                                          .data = &adapter->wire,
                                                          .forwarding = RK_FORWARD_TO_FILE,
                                                          .is_patient = true});
    run_tasks(&server);
    // The editor may kill us as soon as it has the response, so the job is left before that.
    rk_session_free(adapter->session);
    g_autoptr(json_t) disconnect = server.disconnect;
    if (disconnect) {
        rk_wire_respond(&adapter->wire, disconnect, NULL, NULL);
    }
    rk_dap_adapter_clear(adapter);
    if (server.bad_input) {
        g_propagate_error(error, server.bad_input);
    }
    return !server.bad_input;
}
