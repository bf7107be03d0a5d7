#include "agent/agent.h"

#include "agent/core_reader.h"
#include "agent/relay.h"
#include "agent/supervisor.h"
#include "base/error.h"
#include "base/scoped.h"
#include "target/pause.h"

#include <signal.h>

static bool copy_threads(GPtrArray *snapshots, const RkStacksRequest *request,
                         void *data G_GNUC_UNUSED, GError **error)
{
    if (!request->no_pause) {
        return rk_pause_and_copy(snapshots, request->timeout_us, error);
    }
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        if (!snapshot->obstacle.cause) {
            rk_snapshot_copy_without_pause(snapshot);
        }
    }
    return true;
}

static RkReport *answer_stacks(const json_t *message, RkConnection *connection, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, error);
    if (!request) {
        return NULL;
    }
    // libdwfl obeys this variable unasked, and by default waits 90 s for a dead server per module.
    if (!request->debuginfod) {
        g_unsetenv("DEBUGINFOD_URLS");
    }
    g_setenv("DEBUGINFOD_TIMEOUT", "5", false);

    RkSamplerOps ops = {copy_threads, rk_connection_send_progress, connection};
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(request->program);
    if (request->cores->len > 0) {
        return rk_read_cores(request, reader, &ops, error);
    }
    g_autoptr(RkJob) job = rk_job_find(request->pids, request->program, error);
    if (!job) {
        return NULL;
    }
    g_autoptr(RkRelay) relay = request->no_pause ? NULL : rk_relay_open(job, message);
    return relay ? rk_relay_await_report(relay, connection, error)
                 : rk_sample_job(job, request, reader, &ops, error);
}

static json_t *answer_release(const json_t *message, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, error);
    g_autoptr(RkJob) job = request ? rk_job_find(request->pids, request->program, error) : NULL;
    g_autoptr(RkRelay) relay = job ? rk_relay_open(job, message) : NULL;
    if (job && !relay) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                    "no `rankle run` of yours answers for that job; it was not started under one, "
                    "is released already, or is stopped and needs `fg`");
    }
    return relay ? rk_relay_await(relay, NULL, error) : NULL;
}

bool rk_agent_serve(int fd, GError **error)
{
    signal(SIGCHLD, SIG_DFL); // If it is ignored, the kernel does not announce a tracee's stops.
    RkConnection connection = {fd, g_get_monotonic_time()};
    g_autoptr(json_t) message =
        rk_channel_receive(fd, g_get_monotonic_time() + G_TIME_SPAN_MINUTE, error);
    if (!message) {
        return false;
    }
    if (rk_message_is(message, "watch")) {
        return rk_supervise(&connection, message, error);
    }
    g_autoptr(GError) failure = NULL;
    json_t *answer = NULL;
    if (rk_message_is(message, "release")) {
        answer = answer_release(message, &failure);
    } else {
        g_autoptr(RkReport) report = answer_stacks(message, &connection, &failure);
        answer = report ? rk_message_from_report(report) : NULL;
    }
    return rk_channel_send(fd, answer ? answer : rk_message_from_error(failure), error);
}
