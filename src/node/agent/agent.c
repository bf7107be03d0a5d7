#include "node/agent/agent.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/agent/debug_agent.h"
#include "node/agent/job_discovery.h"
#include "node/agent/run_agent.h"
#include "node/agent/run_client.h"
#include "node/stacks/core_reader.h"
#include "node/target/pause.h"
#include "node/target/sleeping_thread.h"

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

static json_t *read_stacks(const RkStacksRequest *request, const RkJob *job,
                           RkConnection *connection, GError **error)
{
    // libdwfl obeys this variable unasked, and by default waits 90 s for a dead server per module.
    if (!request->debuginfod) {
        g_unsetenv("DEBUGINFOD_URLS");
    }
    g_setenv("DEBUGINFOD_TIMEOUT", "5", false);

    RkSamplerOps ops = {copy_threads, rk_connection_send_progress, connection};
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(request->program);
    g_autoptr(RkReport) report = job ? rk_sample_job(job, request, reader, &ops, error)
                                     : rk_read_cores(request, reader, &ops, error);
    return report ? rk_message_from_report(report) : NULL;
}

// Serves "stacks", "release", and "find", which only checks that the job is there.
static json_t *answer_on_job(const json_t *message, RkConnection *connection, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, error);
    if (!request || request->cores->len > 0) {
        return request ? read_stacks(request, NULL, connection, error) : NULL;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(RkJob) job = rk_job_find(request->pids, request->key, request->program, &failure);
    if (!job && request->wants_leads && failure->code == RK_ERROR_ABSENT) {
        return rk_discover_leads(request->pids, NULL, error);
    }
    if (!job) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    bool wants_leads = request->wants_leads && job->is_part && job->members->len > 0;
    if (rk_message_is(message, "find")) {
        return wants_leads ? rk_discover_leads(request->pids, job, error) : rk_message_new("jobs");
    }
    g_autoptr(RkRunClient) relay = request->no_pause ? NULL : rk_run_client_open(job, message);
    if (relay) {
        return rk_run_client_await(relay, connection, error);
    }
    // A part must not pass for the whole, which only the run can give.
    if (rk_message_is(message, "release") || (request->key && !request->is_part)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                    "no `rankle run` of yours answers for that job; it was not started under one, "
                    "is released already, is busy, or is stopped and needs `fg`");
        return NULL;
    }
    return wants_leads ? rk_discover_leads(request->pids, job, error)
                       : read_stacks(request, job, connection, error);
}

bool rk_agent_serve(int fd, GError **error)
{
    signal(SIGCHLD, SIG_DFL); // If it is ignored, the kernel does not announce a tracee's stops.
    for (bool goes_on = true; goes_on;) {
        g_autoptr(json_t) message =
            rk_channel_receive(fd, g_get_monotonic_time() + G_TIME_SPAN_HOUR, error);
        RkConnection connection = {fd, g_get_monotonic_time()};
        if (!message || rk_message_is(message, "watch")) {
            RkRequestServerRole role =
                json_object_get(message, "debugger") ? rk_serve_debugger : rk_serve_run;
            return message && rk_request_server_run(&connection, message, role, error);
        }
        g_autoptr(GError) failure = NULL;
        g_autofree char *program = rk_json_to_path(json_object_get(message, "program"));
        json_t *answer = rk_message_is(message, "jobs")
                             ? rk_discover_jobs(program)
                             : answer_on_job(message, &connection, &failure);
        goes_on = rk_message_is(answer, "jobs") || rk_message_is(answer, "leads");
        if (!rk_channel_send(fd, answer ? answer : rk_message_from_error(failure), error)) {
            return false;
        }
    }
    return true;
}
