#include "node/agent/debug_agent.h"

#include "node/agent/debug_requests.h"
#include "node/agent/hosted_debugger.h"
#include "node/stacks/core_reader.h"

#include <sys/prctl.h>

static void tick(RkRequestServer *server)
{
    json_t *news = rk_debug_state_tick(server->role);
    if (news) {
        rk_request_server_send(server, news);
    }
}

static json_t *answer_launched(RkRequestServer *server, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    RkDebugState *debug_state = server->role;
    debug_state->launch = (pid_t)rk_message_number(request, "pid");
    debug_state->launch_ticks = rk_proc_start_ticks(debug_state->launch);
    return rk_message_new("done");
}

static json_t *answer_attach(RkRequestServer *server, const json_t *request, GError **error)
{
    RkDebugState *debug_state = server->role;
    if (rk_hosted_debugger_serve(server->connection, server->greeting, request)) {
        server->is_closed = true;
        return rk_message_new("done");
    }
    return rk_debug_state_attach(debug_state, request, error)
               ? json_pack("{s:s, s:i}", "type", "done", "count", debug_state->pool->inferiors->len)
               : NULL;
}

// The changes that it has made come before the answer.
static json_t *answer_steer(RkRequestServer *server, const json_t *request, GError **error)
{
    json_t *answer = rk_steer(server->role, (json_t *)request, error);
    tick(server);
    return answer;
}

static json_t *answer_stacks(RkRequestServer *server, const json_t *request, GError **error)
{
    const RkDebugState *debug_state = server->role;
    if (!debug_state->cores) {
        return rk_request_server_answer_stacks(server, request, error);
    }
    RkSamplerOps ops = {.progress = rk_connection_send_progress, .data = server->connection};
    g_autoptr(RkReport) report =
        rk_read_cores(debug_state->cores, server->job_reader.reader, &ops, error);
    return report ? rk_message_from_report(report) : NULL;
}

static const RkHandler handlers[] = {
    {"launched", answer_launched},
    {"attach", answer_attach},
    {"steer", answer_steer},
    {"stacks", answer_stacks},
    {NULL},
};

static void pass_to_debug_state(RkWatched *process, RkLinkCall *call, void *server)
{
    rk_debug_state_take_call(((RkRequestServer *)server)->role, process, call);
}

static bool greet_worker(RkLinkCall *call, void *server)
{
    return rk_debug_state_take_child(((RkRequestServer *)server)->role, call);
}

void rk_serve_debugger(RkRequestServer *server, const json_t *message)
{
    // It must outlive the front end, to take the breakpoints out or to end the job.
    prctl(PR_SET_PDEATHSIG, 0);
    RkEventSource *event_source = &server->event_source;
    g_autofree char *debugger = rk_json_to_path(json_object_get(message, "debugger"));
    RkDebugState *debug_state =
        rk_debug_state_new(debugger, json_is_true(json_object_get(message, "launch")),
                           &server->job_reader, event_source->links);
    server->role = debug_state;
    server->handlers = handlers;
    event_source->on_rank_call = pass_to_debug_state;
    event_source->on_greeting = greet_worker;
    event_source->wake_fd = debug_state->pool->poller;
    while (!server->is_closed) {
        if (rk_event_source_await(event_source, server->connection->fd,
                                  rk_debug_state_deadline_us(debug_state))) {
            rk_request_server_serve(server);
        }
        tick(server);
    }
    rk_debug_state_free(debug_state);
}
