#include "agent/debug_agent.h"

#include "agent/core_reader.h"
#include "agent/hosted_debugger.h"
#include "agent/steering.h"

#include <sys/prctl.h>

static void tick(RkWatcher *watcher)
{
    json_t *news = rk_steward_tick(watcher->role);
    if (news) {
        rk_watcher_send(watcher, news);
    }
}

static json_t *answer_launched(RkWatcher *watcher, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    RkSteward *steward = watcher->role;
    steward->launch = (pid_t)rk_message_number(request, "pid");
    steward->launch_ticks = rk_proc_start_ticks(steward->launch);
    return rk_message_new("done");
}

static json_t *answer_attach(RkWatcher *watcher, const json_t *request, GError **error)
{
    RkSteward *steward = watcher->role;
    if (rk_hosted_debugger_serve(watcher->connection, watcher->greeting, request)) {
        watcher->is_closed = true;
        return rk_message_new("done");
    }
    return rk_steward_attach(steward, request, error)
               ? json_pack("{s:s, s:i}", "type", "done", "count", steward->crew->inferiors->len)
               : NULL;
}

// The changes that it has made come before the answer.
static json_t *answer_steer(RkWatcher *watcher, const json_t *request, GError **error)
{
    json_t *answer = rk_steer(watcher->role, (json_t *)request, error);
    tick(watcher);
    return answer;
}

static json_t *answer_stacks(RkWatcher *watcher, const json_t *request, GError **error)
{
    const RkSteward *steward = watcher->role;
    if (!steward->cores) {
        return rk_watcher_answer_stacks(watcher, request, error);
    }
    RkSamplerOps ops = {.progress = rk_connection_send_progress, .data = watcher->connection};
    g_autoptr(RkReport) report =
        rk_read_cores(steward->cores, watcher->inspector.reader, &ops, error);
    return report ? rk_message_from_report(report) : NULL;
}

static const RkHandler handlers[] = {
    {"launched", answer_launched},
    {"attach", answer_attach},
    {"steer", answer_steer},
    {"stacks", answer_stacks},
    {NULL},
};

static void pass_to_steward(RkWatched *process, RkLinkCall *call, void *watcher)
{
    rk_steward_take_call(((RkWatcher *)watcher)->role, process, call);
}

static bool greet_worker(RkLinkCall *call, void *watcher)
{
    return rk_steward_take_child(((RkWatcher *)watcher)->role, call);
}

void rk_serve_debugger(RkWatcher *watcher, const json_t *message)
{
    // It must outlive the front end, to take the breakpoints out or to end the job.
    prctl(PR_SET_PDEATHSIG, 0);
    RkHappenings *happenings = &watcher->happenings;
    g_autofree char *debugger = rk_json_to_path(json_object_get(message, "debugger"));
    RkSteward *steward = rk_steward_new(debugger, json_is_true(json_object_get(message, "launch")),
                                        &watcher->inspector, happenings->links);
    watcher->role = steward;
    watcher->handlers = handlers;
    happenings->on_rank_call = pass_to_steward;
    happenings->on_greeting = greet_worker;
    happenings->wake_fd = steward->crew->poller;
    while (!watcher->is_closed) {
        if (rk_happenings_await(happenings, watcher->connection->fd,
                                rk_steward_deadline_us(steward))) {
            rk_watcher_serve(watcher);
        }
        tick(watcher);
    }
    rk_steward_free(steward);
}
