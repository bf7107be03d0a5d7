#include "node/agent/debug_agent.h"

#include "common/protocol/debug_messages.h"
#include "node/agent/debug_requests.h"
#include "node/agent/hosted_debugger.h"
#include "node/stacks/core_reader.h"

#include <sys/prctl.h>

typedef struct {
    RkDebugState *state;
    RkCondition changed; // A request or a rank's call may have left work for the next tick.
} DebugAgent;

static void tick(RkRequestServer *server)
{
    DebugAgent *agent = server->role;
    RkRankEvents events = {0};
    if (rk_debug_state_tick(agent->state, &events)) {
        rk_request_server_send_event(server, &rk_rank_events_schema, &events);
        rk_schema_clear(&rk_rank_events_schema, &events);
    }
}

// A task.
static void follow_gdbs(void *data)
{
    RkRequestServer *server = data;
    DebugAgent *agent = server->role;
    while (!rk_task_is_cancelled()) {
        tick(server);
        rk_wait(
            (RkWakeUp){&(GPollFD){agent->state->pool->poller, G_IO_IN}, 1, &agent->changed, true},
            rk_debug_state_deadline_us(agent->state));
    }
}

// Returns the state for a caller that is going to change it.
static RkDebugState *use_state(RkRequestServer *server)
{
    DebugAgent *agent = server->role;
    rk_condition_notify(&agent->changed);
    return agent->state;
}

static RkMessage *serve_launched(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RkDebugState *debug_state = use_state(request->server);
    const RkLaunchedRequest *launched = request->body;
    debug_state->launch = launched->pid;
    debug_state->launch_ticks = rk_proc_start_ticks(debug_state->launch);
    return rk_message_pack(&rk_done_schema, NULL);
}

static RkMessage *serve_attach(const RkServedRequest *request, GError **error)
{
    const RkAttachRequest *attach = request->body;
    g_autoptr(RkStacksRequest) job = rk_stacks_request_from_json(attach->options, error);
    if (!job) {
        return NULL;
    }
    // The front end has had the hosted agent's reply, and ignores this one.
    if (rk_hosted_debugger_serve(request, job)) {
        return rk_message_pack(&rk_done_schema, NULL);
    }
    if (!rk_debug_state_attach(use_state(request->server), g_steal_pointer(&job), error)) {
        return NULL;
    }
    RkAttachReply reply = {use_state(request->server)->pool->inferiors->len};
    return rk_message_pack(&rk_attach_reply_schema, &reply);
}

static RkMessage *serve_operation(const RkServedRequest *request, GError **error)
{
    const RkRankOperation *operation = request->body;
    RkRankSet *ranks = request->message->ranks;
    g_autoptr(json_t) answers =
        rk_steer(use_state(request->server), ranks, operation->operation, error);
    tick(request->server);
    return answers ? rk_message_pack(&rk_rank_reply_schema, &(RkRankReply){.answers = answers})
                   : NULL;
}

static RkMessage *serve_sample(const RkServedRequest *request, GError **error)
{
    RkRequestServer *server = request->server;
    const RkDebugState *debug_state = use_state(server);
    if (!debug_state->cores) {
        return rk_request_server_sample(request, error);
    }
    RkSamplerOps ops = {.progress = rk_connection_send_progress, .data = server->connection};
    g_autoptr(RkReport) report =
        rk_read_cores(debug_state->cores, server->job_reader.reader, &ops, error);
    return rk_message_from_report(report);
}

static const RkRequestHandler handlers[] = {
    {&rk_launched_request_schema, serve_launched},
    {&rk_attach_request_schema, serve_attach},
    {&rk_rank_operation_schema, serve_operation},
    {&rk_sample_request_schema, serve_sample},
    {NULL},
};

static void pass_to_debug_state(RkWatched *process, RkLinkCall *call, void *server)
{
    rk_debug_state_take_call(use_state(server), process, call);
}

static bool greet_worker(RkLinkCall *call, void *server)
{
    return rk_debug_state_take_child(use_state(server), call);
}

void rk_serve_debugger(RkRequestServer *server)
{
    // It must outlive the front end, to take the breakpoints out or to end the job.
    prctl(PR_SET_PDEATHSIG, 0);
    RkEventSource *event_source = &server->event_source;
    DebugAgent agent = {rk_debug_state_new(server->watch->debugger, server->watch->is_launch,
                                           &server->job_reader, event_source->links)};
    server->role = &agent;
    server->handlers = handlers;
    event_source->on_rank_call = pass_to_debug_state;
    event_source->on_greeting = greet_worker;
    RkTask *follower = rk_task_start(follow_gdbs, server);
    rk_request_server_serve_concurrently(server);
    rk_task_stop(follower);
    rk_debug_state_free(agent.state);
    server->role = NULL;
}
