#include "agent/supervisor.h"

#include "agent/coroner.h"
#include "agent/loans.h"
#include "agent/step_end.h"
#include "agent/successor.h"
#include "base/scoped.h"

#include <poll.h>

#define FIRST_SCAN_US (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_SCAN_US (10 * G_TIME_SPAN_SECOND)

typedef struct {
    RkCoroner coroner;
    RkLoans *loans;
    pid_t launch;
    int64_t scan_at_us, scan_gap_us;
    RkSuccessorSearch successor;
    GPtrArray *step_ends; // RkStepEnd, those under way.
} Supervisor;

// Returns the message that tells of a failure in @job. Takes @report.
static json_t *describe_failure(const RkWatcher *watcher, const char *job, RkReport *report)
{
    json_t *message = rk_message_from_report(report);
    json_object_set_new(message, "type", json_string("failure"));
    json_object_set_new(message, "job", json_string(job));
    json_object_set_new(message, "parallel", json_boolean(report->launcher || report->size > 1));
    json_object_set_new(message, "held", json_boolean(watcher->inspector.dying));
    rk_report_free(report);
    return message;
}

static void announce(RkWatcher *watcher, const char *job, RkReport *report)
{
    rk_watcher_send(watcher, describe_failure(watcher, job, report));
}

// MPI_Abort with code 0 is a program's way to end all its ranks with success.
static bool ends_job_on_purpose(const RkWatched *process, const RkFailure *failure)
{
    g_autoptr(RkRankLedger) ledger =
        process->ledger ? rk_ledger_reader_copy(process->ledger, RK_COPY_WHOLE) : NULL;
    return ledger && ledger->abort_code == 0 && g_str_equal(failure->kind, "mpi-abort");
}

static void announce_ending(RkWatcher *watcher, const RkWatched *process, RkReport *report)
{
    Supervisor *supervisor = watcher->role;
    RkFailure failure = g_array_index(report->failures, RkFailure, 0);
    if (!failure.later) {
        supervisor->successor = rk_successor_search_after(process);
    }
    json_t *message = describe_failure(watcher, process->job->id, report);
    json_object_set_new(message, "launcher",
                        rk_fields_to_json(rk_job_launcher_fields, &process->job->launcher));
    json_object_set_new(message, "on_purpose",
                        json_boolean(ends_job_on_purpose(process, &failure)));
    rk_watcher_send(watcher, message);
}

static json_t *answer_launched(RkWatcher *watcher, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = watcher->role;
    supervisor->launch = (pid_t)rk_message_number(request, "pid");
    supervisor->scan_gap_us = FIRST_SCAN_US;
    supervisor->scan_at_us = g_get_monotonic_time() + FIRST_SCAN_US;
    return rk_message_new("done");
}

static json_t *answer_round(RkWatcher *watcher, const json_t *request, GError **error)
{
    Supervisor *supervisor = watcher->role;
    if (!watcher->happenings.process) {
        rk_coroner_tick(&supervisor->coroner);
    }
    rk_successor_search_update(&supervisor->successor, watcher->roster);
    for (size_t i = supervisor->step_ends->len; i-- > 0;) {
        if (rk_step_end_poll(supervisor->step_ends->pdata[i], watcher->roster)) {
            g_ptr_array_remove_index(supervisor->step_ends, i);
        }
    }
    json_t *answer = rk_watcher_answer_round(watcher, request, error);
    bool is_lent = rk_loans_review(supervisor->loans, watcher->roster);
    json_object_set_new(answer, "lent", json_boolean(is_lent));
    return answer;
}

static json_t *answer_stacks(RkWatcher *watcher, const json_t *request, GError **error)
{
    Supervisor *supervisor = watcher->role;
    if (json_is_true(json_object_get(request, "failed"))) {
        rk_roster_mark_failed_elsewhere(watcher->roster, rk_message_text(request, "job"));
        supervisor->coroner.has_reported = true;
        supervisor->successor = rk_successor_search_after_remote(rk_message_text(request, "job"));
    }
    return rk_watcher_answer_stacks(watcher, request, error);
}

static json_t *answer_core(RkWatcher *watcher, const json_t *request, GError **error)
{
    const RkWatchedJob *job = rk_watcher_find_job(watcher, request, error);
    g_autofree char *path = rk_json_to_path(json_object_get(request, "path"));
    bool is_gpus = json_is_true(json_object_get(request, "gpu"));
    return job && (is_gpus ? rk_inspect_save_gpu_dump : rk_inspect_write_core)(
                      &watcher->inspector, job, rk_message_number(request, "rank"), path, error)
               ? rk_message_new("done")
               : NULL;
}

static json_t *answer_terminate(RkWatcher *watcher, const json_t *request,
                                GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = watcher->role;
    RkFailure failure = rk_failure_from_termination((int)rk_message_number(request, "signal"),
                                                    (pid_t)rk_message_number(request, "sender"));
    bool has_parallel = json_is_true(json_object_get(request, "parallel"));
    RK_FOREACH (const RkWatchedJob, job, watcher->roster->jobs) {
        has_parallel |= rk_watched_job_is_live(job) && rk_watched_job_is_parallel(job);
    }
    RK_FOREACH (RkWatchedJob, job, watcher->roster->jobs) {
        if (job->has_failed || !rk_watched_job_is_live(job)) {
            continue;
        }
        job->has_failed = true;
        // A serial program beside a parallel job is its driver or helper.
        if (rk_watched_job_is_parallel(job) == has_parallel) {
            announce(watcher, job->id,
                     rk_coroner_examine_termination(&supervisor->coroner, job, failure));
        }
    }
    return rk_message_new("done");
}

static json_t *answer_finish(RkWatcher *watcher, const json_t *request,
                             GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = watcher->role;
    RkReport *report =
        rk_coroner_conclude(&supervisor->coroner, (int)rk_message_number(request, "status"));
    if (report) {
        announce(watcher, supervisor->coroner.suspicion.job, report);
    }
    rk_successor_search_update(&supervisor->successor, watcher->roster);
    return json_pack("{s:s, s:i, s:s*}", "type", "done", "size", watcher->roster->largest_size,
                     "replaced", supervisor->successor.is_found ? supervisor->successor.job : NULL);
}

static json_t *answer_end_step(RkWatcher *watcher, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = watcher->role;
    const char *id = rk_message_text(request, "job");
    RkWatchedJob *job = rk_roster_find_job(watcher->roster, id);
    if (job) {
        g_ptr_array_add(supervisor->step_ends, rk_step_end_begin(watcher->roster, job));
    }
    // Neither a driver's failure from now on nor an earlier doubt explains the launch's status.
    rk_roster_mark_failed_elsewhere(watcher->roster, id);
    supervisor->coroner.has_reported = true;
    return rk_message_new("done");
}

static json_t *answer_hold(RkWatcher *watcher, const json_t *request, GError **error G_GNUC_UNUSED)
{
    Supervisor *supervisor = watcher->role;
    g_autofree char *path = rk_json_to_path(json_object_get(request, "path"));
    rk_loans_set_core_path(supervisor->loans, path);
    return rk_message_new("done");
}

static const RkHandler handlers[] = {
    {"launched", answer_launched}, {"round", answer_round},         {"stacks", answer_stacks},
    {"core", answer_core},         {"terminate", answer_terminate}, {"finish", answer_finish},
    {"hold", answer_hold},         {"end-step", answer_end_step},   {NULL},
};

// Until the front end says "resume" or falls silent, or a debugger takes the process.
static void hold_ending(RkWatcher *watcher)
{
    Supervisor *supervisor = watcher->role;
    const RkHappenings *happenings = &watcher->happenings;
    bool is_exiting = !happenings->is_call && happenings->event.kind != RK_TRACE_SIGNAL;
    struct pollfd sources[] = {{watcher->connection->fd, POLLIN},
                               {rk_loans_fd(supervisor->loans), POLLIN}};
    int64_t deadline_us = g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US;
    while (!watcher->is_closed && g_get_monotonic_time() < deadline_us) {
        if (happenings->is_call) {
            rk_link_call_reassure(&happenings->call);
        }
        if (poll(sources, G_N_ELEMENTS(sources), RK_LINK_PATIENCE_S * 1000 / 3) <= 0) {
            continue;
        }
        if (sources[0].revents
                ? !rk_watcher_serve(watcher)
                : rk_loans_serve(supervisor->loans, &watcher->inspector, is_exiting)) {
            return;
        }
        deadline_us = g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US;
    }
}

// An agent that a rank has brought is killed with that rank's step, and must not be missed then.
static void tell_if_last(RkWatcher *watcher, const RkWatched *process)
{
    RK_FOREACH (const RkWatched, other, process->job->processes) {
        if (other != process && !other->has_ended && !other->is_judged) {
            return;
        }
    }
    if (rk_watched_job_is_parallel(process->job) && !watcher->is_home) {
        rk_watcher_send(watcher,
                        json_pack("{s:s, s:s}", "type", "vacated", "job", process->job->id));
    }
}

static void attend_ending(RkWatcher *watcher)
{
    Supervisor *supervisor = watcher->role;
    RkInspector *inspector = &watcher->inspector;
    const RkWatched *process = watcher->happenings.process;
    inspector->ending =
        rk_happenings_judge(&watcher->happenings, rk_stack_reader_modules(inspector->reader));
    inspector->dying = process;
    RkReport *report = rk_coroner_examine(&supervisor->coroner);
    if (report) {
        announce_ending(watcher, process, report);
        hold_ending(watcher);
    }
    inspector->dying = NULL;
    tell_if_last(watcher, process);
    rk_happenings_settle(&watcher->happenings);
}

// Ranks that the preload does not reach cannot announce themselves.
static void scan_if_due(RkWatcher *watcher)
{
    Supervisor *supervisor = watcher->role;
    if (supervisor->launch && g_get_monotonic_time() >= supervisor->scan_at_us) {
        rk_roster_scan(watcher->roster, supervisor->launch);
        supervisor->scan_gap_us = MIN(2 * supervisor->scan_gap_us, LAST_SCAN_US);
        supervisor->scan_at_us = g_get_monotonic_time() + supervisor->scan_gap_us;
    }
}

void rk_supervise(RkWatcher *watcher, const json_t *message)
{
    g_autoptr(RkLoans) loans = rk_loans_new(rk_message_text(message, "address"));
    g_autoptr(GPtrArray) step_ends =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_step_end_free);
    Supervisor supervisor = {.loans = loans, .step_ends = step_ends};
    rk_coroner_init(&supervisor.coroner, &watcher->inspector);
    watcher->role = &supervisor;
    watcher->handlers = handlers;
    watcher->happenings.wake_fd = rk_loans_fd(loans);
    while (!watcher->is_closed) {
        int64_t deadline_us =
            supervisor.launch ? supervisor.scan_at_us : g_get_monotonic_time() + LAST_SCAN_US;
        bool is_asked =
            rk_happenings_await(&watcher->happenings, watcher->connection->fd, deadline_us);
        if (watcher->happenings.process) {
            attend_ending(watcher);
        } else if (is_asked) {
            rk_watcher_serve(watcher);
        } else {
            rk_loans_serve(loans, &watcher->inspector, false);
            scan_if_due(watcher);
        }
    }
    rk_coroner_clear(&supervisor.coroner);
    watcher->role = NULL;
}
