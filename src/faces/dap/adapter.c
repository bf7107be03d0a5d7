#include "faces/dap/adapter.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/waits.h"

#include <unistd.h>

enum {
    MAX_RANK_CHARS = 48,
};

char *rk_dap_format(const RkAdapter *adapter, const RkAnswers *answers, bool only_errors)
{
    GString *text = g_string_new(NULL);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        g_autofree char *ranks = rk_rank_set_format_short(answer->ranks, MAX_RANK_CHARS);
        if (answer->error || !only_errors) {
            g_string_append_printf(text, *ranks ? "%s[%s] " : "",
                                   adapter->session->apps->len > 1 ? answer->app : "", ranks);
            g_string_append_printf(text, "%s\n", answer->text);
        }
    }
    return g_strchomp(g_string_free(text, false));
}

json_t *rk_dap_label(const char *text)
{
    g_autofree char *printable = rk_text_printable(text);
    return json_string(printable);
}

static json_t *initialize(RkAdapter *adapter, const json_t *arguments, GError **error G_GNUC_UNUSED)
{
    static const char *const abilities[] = {"supportsConfigurationDoneRequest",
                                            "supportsFunctionBreakpoints",
                                            "supportsConditionalBreakpoints",
                                            "supportsLogPoints",
                                            "supportsEvaluateForHovers",
                                            "supportsSetVariable",
                                            "supportsStepInTargetsRequest",
                                            "supportsCompletionsRequest",
                                            "supportsSingleThreadExecutionRequests"};
    json_t *body = json_pack("{s:[{s:s, s:s}]}", "exceptionBreakpointFilters", "filter", "throw",
                             "label", "C++ throw");
    for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++) {
        json_object_set_new(body, abilities[i], json_true());
    }
    adapter->line_offset = json_is_false(json_object_get(arguments, "linesStartAt1"));
    rk_wire_emit(&adapter->wire, "initialized", NULL);
    return body;
}

// The editor may kill us as soon as it has the response, so the job is left before that.
static json_t *disconnect(RkAdapter *adapter, const json_t *arguments G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    g_clear_pointer(&adapter->session, rk_session_free);
    return NULL;
}

static const struct {
    const char *command;
    RkDapHandler *handle;
} requests[] = {
    {"initialize", initialize},
    {"launch", rk_dap_launch},
    {"attach", rk_dap_attach},
    {"configurationDone", rk_dap_finish_configuring},
    {"disconnect", disconnect},
    {"setBreakpoints", rk_dap_set_breakpoints},
    {"setFunctionBreakpoints", rk_dap_set_function_breakpoints},
    {"setExceptionBreakpoints", rk_dap_set_exception_breakpoints},
    {"threads", rk_dap_list_threads},
    {"stackTrace", rk_dap_list_frames},
    {"continue", rk_dap_continue},
    {"next", rk_dap_next},
    {"stepIn", rk_dap_step_in},
    {"stepOut", rk_dap_step_out},
    {"stepInTargets", rk_dap_list_step_targets},
    {"pause", rk_dap_pause},
    {"scopes", rk_dap_list_scopes},
    {"variables", rk_dap_list_variables},
    {"setVariable", rk_dap_set_variable},
    {"evaluate", rk_dap_evaluate},
    {"completions", rk_dap_complete},
};

static void serve_request(RkAdapter *adapter, const json_t *request)
{
    const char *command = rk_message_text(request, "command");
    RkDapHandler *handle = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        handle = g_strcmp0(command, requests[i].command) == 0 ? requests[i].handle : handle;
    }
    g_autoptr(GError) error = NULL;
    adapter->wire.held = json_array();
    if (!handle) {
        g_set_error(&error, RK_ERROR, RK_ERROR_USAGE, "Rankle has no request '%s'",
                    command ? command : "");
    }
    json_t *body = handle ? handle(adapter, json_object_get(request, "arguments"), &error) : NULL;
    rk_wire_respond(&adapter->wire, request, body, error);
}

static void tell(RkAdapter *adapter, const RkAnswers *news, bool has_changes, const char *reason)
{
    g_autofree char *text = rk_dap_format(adapter, news, false);
    if (*text) {
        rk_wire_print(&adapter->wire, "console", text);
    }
    rk_dap_update_breakpoints(adapter);
    if (has_changes) {
        rk_dap_update_threads(adapter, news, reason);
    }
}

// An editor shows the stacks only of stopped ranks, so a deadlock is halted.
static void show_events_of(RkAdapter *adapter)
{
    RkSession *session = adapter->session;
    g_autoptr(RkAnswers) news = rk_answers_new();
    tell(adapter, news, rk_gather_events(session, news), NULL);
    RK_FOREACH (const RkAnswer, wait, news->items) {
        if (rk_wait_is_deadlock(wait)) {
            g_autoptr(RkSelection) stuck = rk_selection_new();
            g_autoptr(RkAnswers) stops = rk_answers_new();
            rk_selection_add(stuck, rk_apps_find(session->apps, wait->app), wait->ranks);
            rk_halt_ranks(session, stuck);
            rk_take_events(session, stops);
            tell(adapter, stops, true, "deadlock");
        }
    }
}

static void tell_end(RkAdapter *adapter)
{
    bool is_over = adapter->is_started && !adapter->has_ended && adapter->threads->len == 0;
    RK_FOREACH (const RkApp, app, adapter->session->apps) {
        is_over &= !app->launcher;
    }
    const RkApp *first = is_over ? adapter->session->apps->pdata[0] : NULL;
    g_autoptr(RkRankSet) released = first ? rk_app_ranks_in(first, "released") : NULL;
    if (first && first->plan.argv && rk_rank_set_is_empty(released)) {
        rk_wire_emit(&adapter->wire, "exited",
                     json_pack("{s:i}", "exitCode", rk_app_exit_status(first)));
    }
    if (is_over) {
        rk_wire_emit(&adapter->wire, "terminated", NULL);
        adapter->has_ended = true;
    }
}

static void serve(RkAdapter *adapter, GError **error)
{
    while (adapter->session && !adapter->session->is_over && !adapter->session->is_interrupted &&
           !*error) {
        RkSession *session = adapter->session;
        g_autoptr(json_t) request = rk_wire_take(&adapter->wire, error);
        if (request) {
            serve_request(adapter, request);
        } else {
            show_events_of(adapter);
            tell_end(adapter);
            session->is_over |=
                rk_session_poll(session, STDIN_FILENO, INT64_MAX) && !rk_wire_read(&adapter->wire);
        }
    }
}

static void show_output(const RkApp *app G_GNUC_UNUSED, const char *text, void *wire)
{
    rk_wire_print(wire, "stdout", text);
}

bool rk_dap_serve(GError **error)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    g_autoptr(GPtrArray) step_targets = g_ptr_array_new();
    g_autoptr(GHashTable) handles =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_dap_handle_free);
    g_autoptr(json_t) breakpoints = json_object();
    RkAdapter adapter = {{unread},
                         .threads = g_ptr_array_new(),
                         .handles = handles,
                         .breakpoints = breakpoints,
                         .step_targets = step_targets};
    adapter.session = rk_session_new(&(RkSessionOptions){{.debugger = ""},
                                                         .timeout_us = G_TIME_SPAN_MINUTE,
                                                         .show_output = show_output,
                                                         .data = &adapter.wire,
                                                         .forwarding = RK_FORWARD_TO_FILE,
                                                         .is_patient = true});
    GError *failure = NULL;
    serve(&adapter, &failure);
    g_ptr_array_unref(adapter.threads);
    g_clear_pointer(&adapter.session, rk_session_free);
    if (failure) {
        g_propagate_error(error, failure);
    }
    return !failure;
}
