#include "node/agent/agent.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/streams.h"
#include "node/agent/debug_agent.h"
#include "node/agent/job_discovery.h"
#include "node/agent/run_agent.h"
#include "node/agent/run_client.h"
#include "node/stacks/core_reader.h"
#include "node/target/pause.h"
#include "node/target/sleeping_thread.h"

#include <signal.h>

// What lasts from one request to the next.
typedef struct {
    RkStackReader *reader;
    char *debuginfod_servers;
} Service;

static void service_clear(Service *service)
{
    g_clear_pointer(&service->reader, rk_stack_reader_free);
    g_free(service->debuginfod_servers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Service, service_clear)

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

static RkMessage *read_stacks(const RkStacksRequest *request, const RkJob *job,
                              RkConnection *connection, Service *service, GError **error)
{
    if (request->debuginfod && service->debuginfod_servers) {
        g_setenv("DEBUGINFOD_URLS", service->debuginfod_servers, true);
    }
    // By default libdwfl waits 90 s for a dead server, for each module.
    g_setenv("DEBUGINFOD_TIMEOUT", "5", false);

    rk_offer_to_oom_killer(true);
    rk_hung_files_set_patience(MAX(request->timeout_us / 2, G_TIME_SPAN_SECOND));
    RkSamplerOps ops = {copy_threads, rk_connection_send_progress, connection};
    service->reader = service->reader ? service->reader : rk_stack_reader_new(request->program);
    g_autoptr(RkReport) report = job ? rk_sample_job(job, request, service->reader, &ops, error)
                                     : rk_read_cores(request, service->reader, &ops, error);
    return rk_message_from_report(report);
}

static RkMessage *serve_job_request(const RkJobRequest *asked, RkConnection *connection,
                                    Service *service, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(asked->options, error);
    if (!request || request->cores->len > 0) {
        return request ? read_stacks(request, NULL, connection, service, error) : NULL;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(RkJob) job = rk_job_find(request->pids, request->key, request->program, &failure);
    if (!job && request->wants_hints && failure->code == RK_ERROR_ABSENT) {
        return rk_discover_hints(request->pids, NULL, error);
    }
    if (!job) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    bool wants_hints = request->wants_hints && job->is_part && job->members->len > 0;
    if (asked->action == RK_JOB_FIND) {
        return wants_hints ? rk_discover_hints(request->pids, job, error)
                           : rk_message_pack(&rk_done_schema, NULL);
    }
    rk_autofd int run = request->no_pause ? -1 : rk_run_client_send(job, asked);
    if (run >= 0) {
        return rk_run_client_await(run, request->interval_us + request->timeout_us, connection,
                                   error);
    }
    // This host's part must not pass for the whole job, which only the run can give.
    if (asked->action == RK_JOB_RELEASE || (request->key && !request->is_part)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                    "no `rankle run` of yours answers for that job; it was not started under one, "
                    "is released already, is busy, or is stopped and needs `fg`");
        return NULL;
    }
    return wants_hints ? rk_discover_hints(request->pids, job, error)
                       : read_stacks(request, job, connection, service, error);
}

static RkMessage *serve_request(RkMessage *message, RkConnection *connection, Service *service)
{
    const RkListJobsRequest *listing = rk_message_as(message, &rk_list_jobs_request_schema);
    if (listing) {
        return rk_discover_jobs(listing->program);
    }
    g_autoptr(GError) error = NULL;
    const RkJobRequest *request = rk_message_read(message, &rk_job_request_schema, &error);
    RkMessage *reply = request ? serve_job_request(request, connection, service, &error) : NULL;
    return reply ? reply : rk_message_pack_error(error);
}

// Tests whether @reply only helps to find the job, so that another request will follow.
static bool is_preliminary(RkMessage *request, const RkMessage *reply)
{
    const RkJobRequest *asked = rk_message_as(request, &rk_job_request_schema);
    return rk_message_has_type(reply, &rk_job_list_schema) ||
           rk_message_has_type(reply, &rk_job_hints_schema) ||
           (rk_message_has_type(reply, &rk_done_schema) && asked->action == RK_JOB_FIND);
}

bool rk_agent_serve(int fd, GError **error)
{
    signal(SIGCHLD, SIG_DFL); // If it is ignored, the kernel does not announce a tracee's stops.
    // libdwfl obeys this variable unasked, and the search for the ranks may already read symbols.
    g_auto(Service) service = {.debuginfod_servers = g_strdup(g_getenv("DEBUGINFOD_URLS"))};
    g_unsetenv("DEBUGINFOD_URLS");
    rk_raise_file_limit(); // It keeps each of the job's libraries open.
    // A report may be followed by a request for the culprits' variables, or by nothing.
    for (bool goes_on = true, has_reported = false; goes_on;) {
        g_autoptr(RkMessage) message = rk_channel_receive(
            fd, g_get_monotonic_time() + G_TIME_SPAN_HOUR, has_reported ? NULL : error);
        if (!message) {
            return has_reported;
        }
        if (message->role != RK_MESSAGE_REQUEST) {
            continue; // A cancellation that has come after the reply.
        }
        RkConnection connection = {fd, .progress_sent_us = g_get_monotonic_time()};
        const RkWatchRequest *watch = rk_message_as(message, &rk_watch_request_schema);
        if (watch) {
            rk_request_server_run(&connection, message,
                                  watch->debugger ? rk_serve_debugger : rk_serve_run);
            return true;
        }
        RkMessage *reply = serve_request(message, &connection, &service);
        has_reported = rk_message_has_type(reply, &rk_report_reply_schema);
        goes_on = has_reported || is_preliminary(message, reply);
        if (!rk_connection_send(&connection,
                                rk_message_address(reply, RK_MESSAGE_REPLY, message->id))) {
            return rk_fail(error, RK_ERROR_SYSTEM, "the front end has gone");
        }
    }
    return true;
}
