#include "node/agent/debug_agent.h"

#include "common/protocol/debug_messages.h"
#include "node/agent/debug_requests.h"
#include "node/agent/gdb_sampling.h"
#include "node/agent/hosted_debugger.h"
#include "node/stacks/core_reader.h"

#include <sys/prctl.h>

#define PROGRESS_US (10 * G_TIME_SPAN_SECOND)

static RkMessage *serve_launched(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RkDebugState *state = request->server->role;
    const RkLaunchedRequest *launched = request->body;
    state->launch = launched->pid;
    state->launch_ticks = rk_proc_start_ticks(state->launch);
    return rk_message_pack(&rk_done_schema, NULL);
}

// The front end waits longer for this request than for the ranks to arrive, and opening a core file
// may be slow.
static void finish_opening(void *instance, void *state)
{
    G_GNUC_UNUSED g_autoptr(RkLock) held = rk_lock_take(&((RkInstance *)instance)->lock);
    rk_gdb_tasks_catch_up(((RkDebugState *)state)->tasks, instance);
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
    if (!rk_debug_state_attach(request->server->role, g_steal_pointer(&job), error)) {
        return NULL;
    }
    RkDebugState *state = request->server->role;
    RkAttachReply reply = {state->pool->inferiors->len};
    rk_task_for_each(state->pool->instances, finish_opening, state);
    return rk_message_pack(&rk_attach_reply_schema, &reply);
}

static RkMessage *serve_operation(const RkServedRequest *request, GError **error)
{
    return rk_serve_rank_operation(request->server->role, request, error);
}

static RkMessage *serve_sample(const RkServedRequest *request, GError **error)
{
    RkRequestServer *server = request->server;
    const RkDebugState *state = server->role;
    if (!state->cores) {
        return rk_request_server_sample(request, error);
    }
    G_GNUC_UNUSED g_autoptr(RkLock) held = rk_lock_take(&server->jobs_lock);
    RkSamplerOps ops = {.progress = rk_connection_send_progress, .data = server->connection};
    g_autoptr(RkReport) report =
        rk_read_cores(state->cores, server->job_reader.reader, &ops, error);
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
    rk_debug_state_take_call(((RkRequestServer *)server)->role, process, call);
}

static bool greet_worker(RkLinkCall *call, void *server)
{
    RkDebugState *state = ((RkRequestServer *)server)->role;
    if (call->message.kind == RK_LINK_POST_MORTEM) {
        rk_debug_state_take_post_mortem(state, call);
        return true;
    }
    if (call->message.kind == RK_LINK_PRIVILEGED_EXEC) {
        rk_debug_state_take_privileged_exec(state, call);
        return true;
    }
    return rk_debug_state_take_child(state, call);
}

// The front end gives up on an agent that is silent for long. A request may wait that long for a
// gdb that is busy with an earlier one, though each single command has a deadline.
static void report_progress(void *data)
{
    RkRequestServer *server = data;
    const RkDebugState *state = server->role;
    while (!rk_task_is_cancelled()) {
        rk_wait((RkWakeUp){.is_cancellable = true}, g_get_monotonic_time() + PROGRESS_US);
        rk_debug_state_reassure(state);
        RK_FOREACH (const RkInstance, instance, state->pool->instances) {
            if (rk_lock_is_taken(&instance->lock)) {
                rk_connection_send_progress(server->connection);
            }
        }
    }
}

void rk_serve_debugger(RkRequestServer *server)
{
    // The agent must outlive the front end, to take the breakpoints out or to end the job.
    prctl(PR_SET_PDEATHSIG, 0);
    RkDebugState *state = server->role = rk_debug_state_new(server);
    server->handlers = handlers;
    server->event_source.on_rank_call = pass_to_debug_state;
    server->event_source.on_greeting = greet_worker;
    rk_job_reader_use_gdbs(&server->job_reader, state);
    RkTask *progress = rk_task_start(report_progress, server);
    rk_request_server_serve_concurrently(server);
    rk_task_stop(progress);
    rk_debug_state_free(state);
    server->role = NULL;
}
