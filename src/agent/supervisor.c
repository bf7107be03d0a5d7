#include "agent/supervisor.h"

#include "agent/core_reader.h"
#include "agent/coroner.h"
#include "agent/happenings.h"
#include "agent/loans.h"
#include "agent/steering.h"
#include "base/error.h"
#include "base/scoped.h"
#include "base/streams.h"
#include "base/text.h"
#include "launchers/cuda_settings.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

// Longer than the front end waits for another host.
#define RESUME_PATIENCE_US (3 * G_TIME_SPAN_MINUTE)
#define FIRST_SCAN_US (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_SCAN_US (10 * G_TIME_SPAN_SECOND)

typedef struct {
    RkConnection *connection;
    bool is_closed;
    RkRoster *roster;
    RkHappenings happenings;
    RkInspector inspector;
    RkCoroner coroner;
    RkSteward *steward; // Under `rankle debug`; else there are loans.
    RkLoans *loans;
    GArray *gate; // The connections of launchers that wait for the front end to open its port.
    pid_t launch;
    int64_t scan_at_us, scan_gap_us;
} Supervisor;

static void send_message(Supervisor *supervisor, json_t *message)
{
    supervisor->is_closed |= !rk_channel_send(supervisor->connection->fd, message, NULL);
}

// Takes @report. The failure @decides the run's status unless it is a script's to deal with.
static void announce(Supervisor *supervisor, const char *job, RkReport *report, bool decides)
{
    json_t *message = rk_message_from_report(report);
    json_object_set_new(message, "type", json_string("failure"));
    json_object_set_new(message, "job", json_string(job));
    json_object_set_new(message, "parallel", json_boolean(report->launcher || report->size > 1));
    json_object_set_new(message, "decides", json_boolean(decides));
    json_object_set_new(message, "held", json_boolean(supervisor->inspector.dying));
    send_message(supervisor, message);
    rk_report_free(report);
}

static json_t *done(void)
{
    return json_pack("{s:s}", "type", "done");
}

static RkWatchedJob *find_job(const Supervisor *supervisor, const json_t *request, GError **error)
{
    RkWatchedJob *job = rk_roster_find_job(supervisor->roster, rk_message_text(request, "job"));
    if (!job) {
        g_set_error(error, RK_ERROR, RK_ERROR_ABSENT, "the job has ended");
    }
    return job;
}

static json_t *answer_launched(Supervisor *supervisor, const json_t *request,
                               GError **error G_GNUC_UNUSED)
{
    supervisor->launch = (pid_t)rk_message_number(request, "pid");
    if (supervisor->steward) {
        supervisor->steward->launch = supervisor->launch;
        supervisor->steward->launch_ticks = rk_proc_start_ticks(supervisor->launch);
    }
    supervisor->scan_gap_us = FIRST_SCAN_US;
    supervisor->scan_at_us = g_get_monotonic_time() + FIRST_SCAN_US;
    return done();
}

static json_t *answer_round(Supervisor *supervisor, const json_t *request,
                            GError **error G_GNUC_UNUSED)
{
    RkCopyDepth depth =
        json_is_true(json_object_get(request, "whole")) ? RK_COPY_WHOLE : RK_COPY_IF_STILL;
    if (!supervisor->inspector.dying && !supervisor->happenings.process) {
        rk_roster_tidy(supervisor->roster);
        rk_coroner_tick(&supervisor->coroner);
    }
    json_t *jobs = json_array();
    RK_FOREACH (const RkWatchedJob, job, supervisor->roster->jobs) {
        if (rk_watched_job_is_live(job)) {
            json_array_append_new(jobs, rk_inspect_progress(job, depth));
        }
    }
    return json_pack("{s:s, s:o, s:b}", "type", "round", "jobs", jobs, "lent",
                     supervisor->loans && rk_loans_review(supervisor->loans, supervisor->roster));
}

static json_t *answer_locate(Supervisor *supervisor, const json_t *request,
                             GError **error G_GNUC_UNUSED)
{
    const RkWatched *process =
        rk_roster_find(supervisor->roster, (pid_t)rk_message_number(request, "member"));
    return json_pack("{s:s, s:s}", "type", "done", "job", process ? process->job->id : "");
}

static json_t *answer_proceed(Supervisor *supervisor, const json_t *request G_GNUC_UNUSED,
                              GError **error G_GNUC_UNUSED)
{
    if (supervisor->gate->len > 0) {
        g_array_remove_index(supervisor->gate, 0);
    }
    return done();
}

static json_t *answer_stacks(Supervisor *supervisor, const json_t *request, GError **error)
{
    const RkStacksRequest *cores = supervisor->steward ? supervisor->steward->cores : NULL;
    if (cores) {
        RkSamplerOps ops = {.progress = rk_connection_send_progress,
                            .data = supervisor->connection};
        g_autoptr(RkReport) report =
            rk_read_cores(cores, supervisor->inspector.reader, &ops, error);
        return report ? rk_message_from_report(report) : NULL;
    }
    if (json_is_true(json_object_get(request, "failed"))) {
        rk_roster_mark_failed_elsewhere(supervisor->roster, rk_message_text(request, "job"));
        supervisor->coroner.has_reported = true;
    }
    const RkWatchedJob *job = find_job(supervisor, request, error);
    g_autoptr(RkStacksRequest) what = job ? rk_stacks_request_from_json(request, error) : NULL;
    g_autoptr(RkReport) report =
        what ? rk_inspect_stacks(&supervisor->inspector, job, what, error) : NULL;
    return report ? rk_message_from_report(report) : NULL;
}

static json_t *answer_core(Supervisor *supervisor, const json_t *request, GError **error)
{
    const RkWatchedJob *job = find_job(supervisor, request, error);
    g_autofree char *path = rk_json_to_path(json_object_get(request, "path"));
    bool is_gpus = json_is_true(json_object_get(request, "gpu"));
    return job && (is_gpus ? rk_inspect_save_gpu_dump : rk_inspect_write_core)(
                      &supervisor->inspector, job, rk_message_number(request, "rank"), path, error)
               ? done()
               : NULL;
}

static json_t *answer_terminate(Supervisor *supervisor, const json_t *request,
                                GError **error G_GNUC_UNUSED)
{
    RkFailure failure = rk_failure_from_termination((int)rk_message_number(request, "signal"),
                                                    (pid_t)rk_message_number(request, "sender"));
    bool has_parallel = json_is_true(json_object_get(request, "parallel"));
    RK_FOREACH (const RkWatchedJob, job, supervisor->roster->jobs) {
        has_parallel |= rk_watched_job_is_live(job) && rk_watched_job_is_parallel(job);
    }
    RK_FOREACH (RkWatchedJob, job, supervisor->roster->jobs) {
        if (job->has_failed || !rk_watched_job_is_live(job)) {
            continue;
        }
        job->has_failed = true;
        // A serial program beside a parallel job is its driver or helper.
        if (rk_watched_job_is_parallel(job) == has_parallel) {
            announce(supervisor, job->id,
                     rk_coroner_examine_termination(&supervisor->coroner, job, failure), false);
        }
    }
    return done();
}

static json_t *answer_finish(Supervisor *supervisor, const json_t *request,
                             GError **error G_GNUC_UNUSED)
{
    RkReport *report =
        rk_coroner_conclude(&supervisor->coroner, (int)rk_message_number(request, "status"));
    if (report) {
        announce(supervisor, supervisor->coroner.suspicion.job, report, false);
    }
    return json_pack("{s:s, s:i}", "type", "done", "size", supervisor->roster->largest_size);
}

static json_t *answer_hold(Supervisor *supervisor, const json_t *request,
                           GError **error G_GNUC_UNUSED)
{
    g_autofree char *path = rk_json_to_path(json_object_get(request, "path"));
    rk_loans_set_core_path(supervisor->loans, path);
    return done();
}

static void tick_steward(Supervisor *supervisor)
{
    json_t *news = rk_steward_tick(supervisor->steward);
    if (news) {
        send_message(supervisor, news);
    }
}

static json_t *answer_attach(Supervisor *supervisor, const json_t *request, GError **error)
{
    return rk_steward_attach(supervisor->steward, request, error)
               ? json_pack("{s:s, s:i}", "type", "done", "count",
                           supervisor->steward->crew->inferiors->len)
               : NULL;
}

// The changes that it has made come before the answer.
static json_t *answer_steer(Supervisor *supervisor, const json_t *request, GError **error)
{
    json_t *answer = rk_steer(supervisor->steward, (json_t *)request, error);
    tick_steward(supervisor);
    return answer;
}

static const struct {
    const char *type;
    json_t *(*answer)(Supervisor *supervisor, const json_t *request, GError **error);
} requests[] = {
    {"launched", answer_launched}, {"round", answer_round},     {"locate", answer_locate},
    {"stacks", answer_stacks},     {"core", answer_core},       {"terminate", answer_terminate},
    {"finish", answer_finish},     {"proceed", answer_proceed}, {"hold", answer_hold},
    {"attach", answer_attach},     {"steer", answer_steer},
};

// Returns false after a "resume", and if no request came.
static bool serve_request(Supervisor *supervisor)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = rk_channel_receive(
        supervisor->connection->fd, g_get_monotonic_time() + RESUME_PATIENCE_US, &error);
    if (!request) {
        supervisor->is_closed |= !g_error_matches(error, RK_ERROR, RK_ERROR_TIMEOUT);
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        if (rk_message_is(request, requests[i].type)) {
            json_t *answer = requests[i].answer(supervisor, request, &error);
            send_message(supervisor, answer ? answer : rk_message_from_error(error));
            return true;
        }
    }
    return false;
}

// Until the front end says "resume" or falls silent, or a debugger takes the process.
static void hold_ending(Supervisor *supervisor)
{
    const RkHappenings *happenings = &supervisor->happenings;
    bool is_exiting = !happenings->is_call && happenings->event.kind != RK_TRACE_SIGNAL;
    struct pollfd sources[] = {{supervisor->connection->fd, POLLIN},
                               {rk_loans_fd(supervisor->loans), POLLIN}};
    int64_t deadline_us = g_get_monotonic_time() + RESUME_PATIENCE_US;
    while (!supervisor->is_closed && g_get_monotonic_time() < deadline_us) {
        if (happenings->is_call) {
            rk_link_call_reassure(&happenings->call);
        }
        if (poll(sources, G_N_ELEMENTS(sources), RK_LINK_PATIENCE_S * 1000 / 3) <= 0) {
            continue;
        }
        if (sources[0].revents
                ? !serve_request(supervisor)
                : rk_loans_serve(supervisor->loans, &supervisor->inspector, is_exiting)) {
            return;
        }
        deadline_us = g_get_monotonic_time() + RESUME_PATIENCE_US;
    }
}

// An agent that a rank has brought is killed with that rank's step, and must not be missed then.
static void tell_if_last(Supervisor *supervisor, const RkWatched *process)
{
    RK_FOREACH (const RkWatched, other, process->job->processes) {
        if (other != process && !other->has_ended && !other->is_judged) {
            return;
        }
    }
    if (rk_watched_job_is_parallel(process->job) && !supervisor->happenings.on_bystander) {
        send_message(supervisor,
                     json_pack("{s:s, s:s}", "type", "vacated", "job", process->job->id));
    }
}

static void attend_ending(Supervisor *supervisor)
{
    RkInspector *inspector = &supervisor->inspector;
    const RkWatched *process = supervisor->happenings.process;
    inspector->ending =
        rk_happenings_judge(&supervisor->happenings, rk_stack_reader_modules(inspector->reader));
    inspector->dying = process;
    RkReport *report = rk_coroner_examine(&supervisor->coroner);
    if (report) {
        announce(supervisor, process->job->id, report,
                 rk_watched_job_is_parallel(process->job) || process->pid == supervisor->launch);
        hold_ending(supervisor);
    }
    inspector->dying = NULL;
    tell_if_last(supervisor, process);
    rk_happenings_settle(&supervisor->happenings);
}

static void watch_for_spread(RkLinkCall *call, void *data)
{
    Supervisor *supervisor = data;
    RkProcess process = {.pid = call->pid};
    rk_proc_stat(process.pid, &process.stat);
    g_autoptr(GBytes) environment = rk_process_environment(&process);
    if (rk_program_leaves_host(process.stat.name, environment)) {
        int connection = rk_link_call_hold(supervisor->happenings.links, call);
        g_array_append_val(supervisor->gate, connection);
        rk_roster_note_spread(supervisor->roster, process.pid);
        const char *job = g_str_equal(process.stat.name, "srun")
                              ? rk_environment_get(environment, "SLURM_JOB_ID")
                              : NULL;
        send_message(supervisor,
                     json_pack("{s:s, s:s*}", "type", "spread", "slurm_job", rk_text_intern(job)));
    }
}

static void pass_to_steward(RkWatched *process, RkLinkCall *call, void *supervisor)
{
    rk_steward_take_call(((Supervisor *)supervisor)->steward, process, call);
}

static void send_progress(void *supervisor)
{
    rk_connection_send_progress(((Supervisor *)supervisor)->connection);
}

// Between two samples the ranks must still be able to take signals and make threads.
static void wait_between_samples(int64_t duration_us, void *data)
{
    Supervisor *supervisor = data;
    int64_t deadline_us = g_get_monotonic_time() + duration_us;
    while (!supervisor->happenings.process && g_get_monotonic_time() < deadline_us) {
        rk_happenings_await(&supervisor->happenings, -1, deadline_us);
    }
}

// Ranks that the preload does not reach cannot announce themselves.
static void scan_if_due(Supervisor *supervisor)
{
    if (supervisor->launch && g_get_monotonic_time() >= supervisor->scan_at_us) {
        rk_roster_scan(supervisor->roster, supervisor->launch);
        supervisor->scan_gap_us = MIN(2 * supervisor->scan_gap_us, LAST_SCAN_US);
        supervisor->scan_at_us = g_get_monotonic_time() + supervisor->scan_gap_us;
    }
}

static void serve(Supervisor *supervisor)
{
    while (!supervisor->is_closed) {
        int64_t deadline_us =
            supervisor->launch ? supervisor->scan_at_us : g_get_monotonic_time() + LAST_SCAN_US;
        bool is_asked =
            rk_happenings_await(&supervisor->happenings, supervisor->connection->fd, deadline_us);
        if (supervisor->happenings.process) {
            attend_ending(supervisor);
        } else if (is_asked) {
            serve_request(supervisor);
        } else {
            rk_loans_serve(supervisor->loans, &supervisor->inspector, false);
            scan_if_due(supervisor);
        }
    }
}

static bool greet_worker(RkLinkCall *call, void *supervisor)
{
    return rk_steward_take_child(((Supervisor *)supervisor)->steward, call);
}

static void serve_debugger(Supervisor *supervisor, const char *debugger, bool is_launch)
{
    // It must outlive the front end, to take the breakpoints out or to end the job.
    prctl(PR_SET_PDEATHSIG, 0);
    RkHappenings *happenings = &supervisor->happenings;
    RkSteward *steward = supervisor->steward =
        rk_steward_new(debugger, is_launch, &supervisor->inspector, happenings->links);
    happenings->on_rank_call = pass_to_steward;
    happenings->on_greeting = greet_worker;
    happenings->wake_fd = steward->crew->poller;
    while (!supervisor->is_closed) {
        if (rk_happenings_await(happenings, supervisor->connection->fd,
                                rk_steward_deadline_us(steward))) {
            serve_request(supervisor);
        }
        tick_steward(supervisor);
    }
    rk_steward_free(steward);
}

static void prepare_process(void)
{
    // A scheduler signals every process of the job, and this one has to describe the others' end.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    g_unsetenv("DEBUGINFOD_URLS");
    rk_raise_file_limit(); // All ranks of a node may knock at once.
}

bool rk_supervise(RkConnection *connection, const json_t *message, GError **error)
{
    prepare_process();
    g_autoptr(GError) failure = NULL;
    g_autoptr(RkRankLinks) links = rk_rank_links_new(rk_message_text(message, "address"), &failure);
    if (!links) {
        return rk_channel_send(connection->fd, rk_message_from_error(failure), error);
    }
    g_autofree char *program = rk_json_to_path(json_object_get(message, "program"));
    g_autofree char *debugger = rk_json_to_path(json_object_get(message, "debugger"));
    g_autoptr(RkRoster) roster = rk_roster_new(program, getppid(), !debugger);
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(program);
    g_autoptr(GArray) gate = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(gate, (GDestroyNotify)rk_close);
    bool is_home = json_is_true(json_object_get(message, "home"));
    Supervisor supervisor = {
        .gate = gate,
        .connection = connection,
        .roster = roster,
        .happenings = {roster, links, is_home ? watch_for_spread : NULL, &supervisor},
        .inspector = {roster, reader, send_progress, wait_between_samples, &supervisor},
    };
    const char *gpu_folder = rk_message_text(message, "gpu_folder");
    bool has_gpu_folder = gpu_folder && mkdir(gpu_folder, S_IRWXU) == 0;
    rk_coroner_init(&supervisor.coroner, &supervisor.inspector);
    send_message(&supervisor, json_pack("{s:s}", "type", "watching"));
    if (debugger) {
        serve_debugger(&supervisor, debugger, json_is_true(json_object_get(message, "launch")));
    } else {
        g_autoptr(RkLoans) loans = supervisor.loans =
            rk_loans_new(rk_message_text(message, "address"));
        supervisor.happenings.wake_fd = rk_loans_fd(loans);
        serve(&supervisor);
    }
    rk_coroner_clear(&supervisor.coroner);
    if (has_gpu_folder) {
        rk_cuda_remove_folder(gpu_folder);
    }
    return true;
}
