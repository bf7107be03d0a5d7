#include "faces/web/web.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "faces/web/endpoints.h"
#include "faces/web/page.h"
#include "faces/web/web_prompt.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/events.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/session_wait.h"

#include <stdio.h>

// A session that has neither a terminal nor a page lasts this long.
#define ORPHAN_US G_TIME_SPAN_HOUR

struct RkWeb {
    RkHttp *http;
    RkWebState state;
    int64_t last_used_us; // When there last was a terminal, or a request.
    bool has_printed_address;
};

static json_t *call_endpoint(RkWeb *web, const char *path, const json_t *body, GError **error)
{
    const RkWebEndpoint *endpoint = rk_web_endpoint_find(path);
    if (!endpoint) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there is no such request");
        return NULL;
    }
    g_autoptr(RkTurn) turn =
        endpoint->is_immediate ? NULL : rk_session_take_turn(web->state.session);
    if (web->state.is_closing || (turn && web->state.session->is_over)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "the session is over");
        return NULL;
    }
    return rk_web_endpoint_call(endpoint, &web->state, body, error);
}

static void serve_request(RkHttpRequest *request, const char *path, json_t *body, void *data)
{
    RkWeb *web = data;
    web->last_used_us = g_get_monotonic_time();
    if (!body) {
        rk_page_respond(request, path, rk_http_token(web->http));
        return;
    }
    g_autoptr(GError) error = NULL;
    json_t *response = call_endpoint(web, path, body, &error);
    g_autofree char *reason = response ? NULL : rk_web_printable(error->message);
    rk_http_respond_json(request, response ? response : json_pack("{s:s}", "error", reason));
}

// Runs without the session's turn, so that pages see ranks stop while a command is still waiting.
static void watch_ranks(void *data)
{
    RkWebState *state = data;
    for (int64_t seen_us = 0; !rk_task_is_cancelled();) {
        rk_session_wait(state->session, RK_NO_DEADLINE);
        RK_FOREACH (const RkApp, app, state->session->apps) {
            if (app->changed_us > seen_us) {
                seen_us = app->changed_us;
                rk_web_state_mark_changed(state);
            }
        }
    }
}

// Until there is a page to read them, a launcher's errors belong on the terminal. So does the
// output of a released job, which continues there after the page has gone.
static void show_output(const RkApp *app, const char *text, void *data)
{
    RkWeb *web = data;
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        uint32_t rank;
        const char *words = rk_labeller_read(app->labeller, *line, &rank);
        rk_session_log_add_output(&web->state.log, app, rank, words);
        if (!web->has_printed_address || app->io.is_forwarded) {
            printf("<%s> %s\n", app->name, *line);
        }
    }
    (void)fflush(stdout);
    rk_condition_notify(&web->state.changed);
}

RkWeb *rk_web_new(uint32_t port, const RkSessionOptions *options, GError **error)
{
    g_autofree RkWeb *web =
        g_memdup2(&(RkWeb){.last_used_us = g_get_monotonic_time()}, sizeof *web);
    if (!(web->http = rk_http_new(port, serve_request, web, error))) {
        return NULL;
    }
    RkSessionOptions own = *options;
    own.show_output = show_output;
    own.data = web;
    own.labels_output = true;
    rk_web_state_init(&web->state, rk_session_new(&own));
    return g_steal_pointer(&web);
}

void rk_web_free(RkWeb *web)
{
    rk_session_quit(web->state.session);
    web->state.is_closing = true;
    rk_condition_notify(&web->state.changed);
    rk_http_free(web->http);
    rk_session_free(web->state.session);
    rk_web_state_clear(&web->state);
    g_free(web);
}

RkSession *rk_web_debugger(const RkWeb *web)
{
    return web->state.session;
}

static void print_address(RkWeb *web)
{
    unsigned port = rk_http_port(web->http);
    printf("Open this address, and keep it to yourself, since it can run commands as you:\n\n"
           "    http://127.0.0.1:%u/?token=%s\n\n"
           "From another machine, first run there:\n\n"
           "    ssh -N -L %u:127.0.0.1:%u %s@%s\n\n"
           "Ctrl-C ends the session.\n",
           port, rk_http_token(web->http), port, port, g_get_user_name(), g_get_host_name());
    (void)fflush(stdout);
    web->has_printed_address = true;
}

static void run_first_commands(RkWebState *state, const GPtrArray *commands)
{
    G_GNUC_UNUSED g_autoptr(RkTurn) turn = rk_session_take_turn(state->session);
    for (size_t i = 0; i < commands->len && !state->session->is_over; i++) {
        rk_web_prompt_run(state, NULL, commands->pdata[i], true);
    }
    rk_web_prompt_finish(state);
}

static bool is_orphaned(RkWeb *web)
{
    if (!web->state.session->has_hung_up) {
        web->last_used_us = g_get_monotonic_time();
    }
    return g_get_monotonic_time() > web->last_used_us + ORPHAN_US;
}

// Returns false once the session is to end.
static bool show_events(RkWeb *web)
{
    RkSession *session = web->state.session;
    G_GNUC_UNUSED g_autoptr(RkTurn) turn = rk_session_take_turn(session);
    if (rk_session_is_cancelled(session) || is_orphaned(web)) {
        return false;
    }
    rk_web_prompt_serve_hits(&web->state);
    g_autoptr(RkAnswers) events = rk_answers_new();
    web->state.epoch += rk_gather_events(session, events);
    rk_web_prompt_show(&web->state, events);
    return true;
}

void rk_web_serve(RkWeb *web, const RkAnswers *answers, const GPtrArray *commands)
{
    G_GNUC_UNUSED g_autoptr(RkTask) watcher = rk_task_start(watch_ranks, &web->state);
    rk_session_outlive_terminal(web->state.session);
    print_address(web);
    rk_web_prompt_show(&web->state, answers);
    run_first_commands(&web->state, commands);
    while (show_events(web)) {
        RkSession *session = web->state.session;
        rk_session_wait(session, rk_due_hits_limit_wait(session, web->last_used_us + ORPHAN_US));
    }
}
