#include "node/agent/run_agent.h"

#include "common/base/scoped.h"
#include "node/agent/tracer_handoff.h"
#include "node/watch/first_failure.h"
#include "node/watch/step_end.h"
#include "node/watch/successor.h"

#include <poll.h>

#define FIRST_SCAN_US (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_SCAN_US (10 * G_TIME_SPAN_SECOND)

typedef struct {
    RkFirstFailure first_failure;
    RkHandoffs *handoffs;
    pid_t launch;
    int64_t scan_at_us, scan_gap_us;
    RkSuccessorSearch successor;
    GPtrArray *step_ends; // RkStepEnd, those under way.
} Supervisor;

// Returns the message that tells of a failure in @job. Takes @report.
static json_t *describe_failure(const RkRequestServer *server, const char *job, RkReport *report)
{
    json_t *message = rk_message_from_report(report);
    json_object_set_new(message, "type", json_string("failure"));
    json_object_set_new(message, "job", json_string(job));
    json_object_set_new(message, "parallel", json_boolean(report->launcher || report->size > 1));
    json_object_set_new(message, "held", json_boolean(server->job_reader.dying));
    rk_report_free(report);
    return message;
}

static void announce(RkRequestServer *server, const char *job, RkReport *report)
{
    rk_request_server_send(server, describe_failure(server, job, report));
}

// MPI_Abort with code 0 is a program's way to end all its ranks with success.
static bool ends_job_on_purpose(const RkWatched *process, const RkFailure *failure)
{
    g_autoptr(RkRankLedger) ledger =
        process->ledger ? rk_ledger_reader_copy(process->ledger, RK_COPY_WHOLE) : NULL;
    return ledger && ledger->abort_code == 0 && g_str_equal(failure->kind, "mpi-abort");
}

static void announce_ending(RkRequestServer *server, const RkWatched *process, RkReport *report)
{
    Supervisor *supervisor = server->role;
    RkFailure failure = g_array_index(report->failures, RkFailure, 0);
    if (!failure.later) {
        supervisor->successor = rk_successor_search_after(process);
    }
    json_t *message = describe_failure(server, process->job->id, report);
    json_object_set_new(message, "launcher",
                        rk_fields_to_json(rk_job_launcher_fields, &process->job->launcher));
    json_object_set_new(message, "on_purpose",
                        json_boolean(ends_job_on_purpose(process, &failure)));
    rk_request_server_send(server, message);
}

static json_t *answer_launched(RkRequestServer *server, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = server->role;
    supervisor->launch = (pid_t)rk_message_number(request, "pid");
    supervisor->scan_gap_us = FIRST_SCAN_US;
    supervisor->scan_at_us = g_get_monotonic_time() + FIRST_SCAN_US;
    return rk_message_new("done");
}

static json_t *answer_round(RkRequestServer *server, const json_t *request, GError **error)
{
    Supervisor *supervisor = server->role;
    if (!server->event_source.process) {
        rk_first_failure_tick(&supervisor->first_failure);
    }
    rk_successor_search_update(&supervisor->successor, server->process_table);
    for (size_t i = supervisor->step_ends->len; i-- > 0;) {
        if (rk_step_end_poll(supervisor->step_ends->pdata[i], server->process_table)) {
            g_ptr_array_remove_index(supervisor->step_ends, i);
        }
    }
    json_t *answer = rk_request_server_answer_round(server, request, error);
    bool is_lent = rk_handoffs_review(supervisor->handoffs, server->process_table);
    json_object_set_new(answer, "lent", json_boolean(is_lent));
    return answer;
}

static json_t *answer_stacks(RkRequestServer *server, const json_t *request, GError **error)
{
    Supervisor *supervisor = server->role;
    if (json_is_true(json_object_get(request, "failed"))) {
        rk_process_table_mark_failed_elsewhere(server->process_table,
                                               rk_message_text(request, "job"));
        supervisor->first_failure.has_reported = true;
        supervisor->successor = rk_successor_search_after_remote(rk_message_text(request, "job"));
    }
    return rk_request_server_answer_stacks(server, request, error);
}

static json_t *answer_core(RkRequestServer *server, const json_t *request, GError **error)
{
    const RkWatchedJob *job = rk_request_server_find_job(server, request, error);
    g_autofree char *path = rk_json_to_path(json_object_get(request, "path"));
    bool is_gpus = json_is_true(json_object_get(request, "gpu"));
    return job && (is_gpus ? rk_job_reader_save_gpu_dump : rk_job_reader_write_core)(
                      &server->job_reader, job, rk_message_number(request, "rank"), path, error)
               ? rk_message_new("done")
               : NULL;
}

static json_t *answer_terminate(RkRequestServer *server, const json_t *request,
                                GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = server->role;
    RkFailure failure = rk_failure_from_termination((int)rk_message_number(request, "signal"),
                                                    (pid_t)rk_message_number(request, "sender"));
    bool has_parallel = json_is_true(json_object_get(request, "parallel"));
    RK_FOREACH (const RkWatchedJob, job, server->process_table->jobs) {
        has_parallel |= rk_watched_job_is_live(job) && rk_watched_job_is_parallel(job);
    }
    RK_FOREACH (RkWatchedJob, job, server->process_table->jobs) {
        if (job->has_failed || !rk_watched_job_is_live(job)) {
            continue;
        }
        job->has_failed = true;
        // A serial program beside a parallel job is its driver or helper.
        if (rk_watched_job_is_parallel(job) == has_parallel) {
            announce(
                server, job->id,
                rk_first_failure_examine_termination(&supervisor->first_failure, job, failure));
        }
    }
    return rk_message_new("done");
}

static json_t *answer_finish(RkRequestServer *server, const json_t *request,
                             GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = server->role;
    RkReport *report = rk_first_failure_conclude(&supervisor->first_failure,
                                                 (int)rk_message_number(request, "status"));
    if (report) {
        announce(server, supervisor->first_failure.suspicion.job, report);
    }
    rk_successor_search_update(&supervisor->successor, server->process_table);
    return json_pack("{s:s, s:i, s:s*}", "type", "done", "size",
                     server->process_table->largest_size, "replaced",
                     supervisor->successor.is_found ? supervisor->successor.job : NULL);
}

static json_t *answer_end_step(RkRequestServer *server, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = server->role;
    const char *id = rk_message_text(request, "job");
    RkWatchedJob *job = rk_process_table_find_job(server->process_table, id);
    if (job) {
        g_ptr_array_add(supervisor->step_ends, rk_step_end_begin(server->process_table, job));
    }
    // Neither a driver's failure from now on nor an earlier doubt explains the launch's status.
    rk_process_table_mark_failed_elsewhere(server->process_table, id);
    supervisor->first_failure.has_reported = true;
    return rk_message_new("done");
}

static json_t *answer_hold(RkRequestServer *server, const json_t *request,
                           GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = server->role;
    g_autofree char *path = rk_json_to_path(json_object_get(request, "path"));
    rk_handoffs_set_core_path(supervisor->handoffs, path);
    return rk_message_new("done");
}

static const RkHandler handlers[] = {
    {"launched", answer_launched}, {"round", answer_round},         {"stacks", answer_stacks},
    {"core", answer_core},         {"terminate", answer_terminate}, {"finish", answer_finish},
    {"hold", answer_hold},         {"end-step", answer_end_step},   {NULL},
};

// Until the front end says "resume" or falls silent, or a debugger takes the process.
static void hold_ending(RkRequestServer *server)
{
    Supervisor *supervisor = server->role;
    const RkEventSource *event_source = &server->event_source;
    bool is_exiting = !event_source->is_call && event_source->event.kind != RK_TRACE_SIGNAL;
    struct pollfd sources[] = {{server->connection->fd, POLLIN},
                               {rk_handoffs_fd(supervisor->handoffs), POLLIN}};
    int64_t deadline_us = g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US;
    while (!server->is_closed && g_get_monotonic_time() < deadline_us) {
        if (event_source->is_call) {
            rk_link_call_reassure(&event_source->call);
        }
        if (poll(sources, G_N_ELEMENTS(sources), RK_LINK_PATIENCE_S * 1000 / 3) <= 0) {
            continue;
        }
        if (sources[0].revents
                ? !rk_request_server_serve(server)
                : rk_handoffs_serve(supervisor->handoffs, &server->job_reader, is_exiting)) {
            return;
        }
        deadline_us = g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US;
    }
}

// An agent that a rank has brought is killed with that rank's step, and must not be missed then.
static void tell_if_last(RkRequestServer *server, const RkWatched *process)
{
    RK_FOREACH (const RkWatched, other, process->job->processes) {
        if (other != process && !other->has_ended && !other->is_judged) {
            return;
        }
    }
    if (rk_watched_job_is_parallel(process->job) && !server->is_home) {
        rk_request_server_send(server,
                               json_pack("{s:s, s:s}", "type", "vacated", "job", process->job->id));
    }
}

static void attend_ending(RkRequestServer *server)
{
    Supervisor *supervisor = server->role;
    RkJobReader *job_reader = &server->job_reader;
    const RkWatched *process = server->event_source.process;
    job_reader->ending =
        rk_event_source_judge(&server->event_source, rk_stack_reader_modules(job_reader->reader));
    job_reader->dying = process;
    RkReport *report = rk_first_failure_examine(&supervisor->first_failure);
    if (report) {
        announce_ending(server, process, report);
        hold_ending(server);
    }
    job_reader->dying = NULL;
    tell_if_last(server, process);
    rk_event_source_settle(&server->event_source);
}

// Ranks that the preload does not reach cannot announce themselves.
static void scan_if_due(RkRequestServer *server)
{
    Supervisor *supervisor = server->role;
    if (supervisor->launch && g_get_monotonic_time() >= supervisor->scan_at_us) {
        rk_process_table_scan(server->process_table, supervisor->launch);
        supervisor->scan_gap_us = MIN(2 * supervisor->scan_gap_us, LAST_SCAN_US);
        supervisor->scan_at_us = g_get_monotonic_time() + supervisor->scan_gap_us;
    }
}

void rk_serve_run(RkRequestServer *server, const json_t *message)
{
    g_autoptr(RkHandoffs) handoffs = rk_handoffs_new(rk_message_text(message, "address"));
    g_autoptr(GPtrArray) step_ends =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_step_end_free);
    Supervisor supervisor = {.handoffs = handoffs, .step_ends = step_ends};
    rk_first_failure_init(&supervisor.first_failure, &server->job_reader);
    server->role = &supervisor;
    server->handlers = handlers;
    server->event_source.wake_fd = rk_handoffs_fd(handoffs);
    while (!server->is_closed) {
        int64_t deadline_us =
            supervisor.launch ? supervisor.scan_at_us : g_get_monotonic_time() + LAST_SCAN_US;
        bool is_asked =
            rk_event_source_await(&server->event_source, server->connection->fd, deadline_us);
        if (server->event_source.process) {
            attend_ending(server);
        } else if (is_asked) {
            rk_request_server_serve(server);
        } else {
            rk_handoffs_serve(handoffs, &server->job_reader, false);
            scan_if_due(server);
        }
    }
    rk_first_failure_clear(&supervisor.first_failure);
    server->role = NULL;
}
