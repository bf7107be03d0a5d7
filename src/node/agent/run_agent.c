#include "node/agent/run_agent.h"

#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/model/group_records.h"
#include "common/model/report_json.h"
#include "node/agent/tracer_handoff.h"
#include "node/watch/first_failure.h"
#include "node/watch/gpu_faults.h"
#include "node/watch/step_end.h"
#include "node/watch/successor.h"

#define FIRST_SCAN_US (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_SCAN_US (10 * G_TIME_SPAN_SECOND)

// A process that is held in a call to its agent gives up unless it hears from the agent.
#define REASSURE_US (RK_LINK_PATIENCE_S * G_TIME_SPAN_SECOND / 3)

typedef struct {
    RkFirstFailure first_failure;
    RkHandoffs *handoffs;
    pid_t launch;
    int64_t scan_at_us, scan_gap_us;
    int64_t hold_until_us; // For the failed process that is held, if the front end stays silent.
    RkSuccessorSearch successor;
    GPtrArray *step_ends; // RkStepEnd, those under way.
} RunAgent;

// Completes @event with @report, which it takes, and sends it.
static void send_failure(RkRequestServer *server, RkFailureEvent event, RkReport *report)
{
    G_GNUC_UNUSED g_autoptr(json_t) json = event.report = rk_report_to_json(report);
    G_GNUC_UNUSED g_autoptr(GBytes) records = event.group_records =
        rk_group_records_pack(report->group_records);
    event.is_parallel = report->launcher || report->size > 1;
    event.is_held = server->job_reader.dying != NULL;
    rk_report_free(report);
    rk_request_server_send_event(server, &rk_failure_event_schema, &event);
}

// MPI_Abort with code 0 is a program's way to end all its ranks with success.
static bool ends_job_on_purpose(const RkWatched *process, const RkFailure *failure)
{
    g_autoptr(RkRankLedger) ledger =
        process->ledger ? rk_ledger_reader_copy(process->ledger, RK_COPY_WHOLE) : NULL;
    return ledger && ledger->abort_code == 0 && failure->kind == RK_VERDICT_MPI_ABORT;
}

static void announce_ending(RkRequestServer *server, const RkWatched *process, RkReport *report)
{
    RunAgent *agent = server->role;
    RkFailure failure = g_array_index(report->failures, RkFailure, 0);
    if (!failure.later) {
        agent->successor = rk_successor_search_after(process);
    }
    send_failure(server,
                 (RkFailureEvent){process->job->id, .launcher = &process->job->launcher,
                                  .is_deliberate = ends_job_on_purpose(process, &failure)},
                 report);
}

static RkMessage *serve_launched(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RunAgent *agent = request->server->role;
    const RkLaunchedRequest *launched = request->body;
    agent->launch = launched->pid;
    agent->scan_gap_us = FIRST_SCAN_US;
    agent->scan_at_us = g_get_monotonic_time() + FIRST_SCAN_US;
    return rk_message_pack(&rk_done_schema, NULL);
}

static RkMessage *serve_round(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RkRequestServer *server = request->server;
    RunAgent *agent = server->role;
    if (!server->event_source.process) {
        rk_first_failure_tick(&agent->first_failure);
    }
    if (server->watch->gpu_folder) {
        rk_gpu_faults_end_ranks(server->process_table, server->watch->gpu_folder,
                                server->event_source.process);
    }
    rk_successor_search_update(&agent->successor, server->process_table);
    for (size_t i = agent->step_ends->len; i-- > 0;) {
        if (rk_step_end_poll(agent->step_ends->pdata[i], server->process_table)) {
            g_ptr_array_remove_index(agent->step_ends, i);
        }
    }
    RkRoundReply reply = rk_request_server_take_round(server, request->body);
    reply.had_debugger = rk_handoffs_review(agent->handoffs, server->process_table);
    return rk_message_pack_and_clear(&rk_round_reply_schema, &reply);
}

static RkMessage *serve_sample(const RkServedRequest *request, GError **error)
{
    RunAgent *agent = request->server->role;
    const RkSampleRequest *sample = request->body;
    if (sample->has_failed_elsewhere) {
        rk_process_table_mark_failed_elsewhere(request->server->process_table, sample->job);
        agent->first_failure.has_reported = true;
        agent->successor = rk_successor_search_after_remote(sample->job);
    }
    // Only while it reads: when a rank uses up the memory, the agent must live to report that.
    rk_offer_to_oom_killer(!sample->has_failed_elsewhere);
    RkMessage *reply = rk_request_server_sample(request, error);
    rk_offer_to_oom_killer(false);
    return reply;
}

static RkMessage *serve_core(const RkServedRequest *request, GError **error)
{
    const RkCoreRequest *core = request->body;
    const RkWatchedJob *job = rk_request_server_find_job(request->server, core->job, error);
    return job && (core->is_gpu_dump ? rk_job_reader_save_gpu_dump : rk_job_reader_write_core)(
                      &request->server->job_reader, job, core->rank, core->path, error)
               ? rk_message_pack(&rk_done_schema, NULL)
               : NULL;
}

static RkMessage *serve_terminate(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RkRequestServer *server = request->server;
    RunAgent *agent = server->role;
    const RkTerminateRequest *termination = request->body;
    RkFailure failure = rk_failure_from_termination(termination->signal, termination->sender);
    bool has_parallel = termination->has_parallel_job;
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
            send_failure(server, (RkFailureEvent){job->id},
                         rk_first_failure_examine_termination(&agent->first_failure, job, failure));
        }
    }
    return rk_message_pack(&rk_done_schema, NULL);
}

static RkMessage *serve_finish(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RkRequestServer *server = request->server;
    RunAgent *agent = server->role;
    const RkFinishRequest *finish = request->body;
    RkReport *report = rk_first_failure_conclude(&agent->first_failure, finish->status);
    if (report) {
        send_failure(server, (RkFailureEvent){agent->first_failure.pending.job}, report);
    }
    rk_successor_search_update(&agent->successor, server->process_table);
    RkFinishReply reply = {server->process_table->largest_size,
                           agent->successor.is_found ? agent->successor.job : NULL};
    return rk_message_pack(&rk_finish_reply_schema, &reply);
}

static RkMessage *serve_end_step(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RunAgent *agent = request->server->role;
    RkProcessTable *process_table = request->server->process_table;
    const RkEndStepRequest *step = request->body;
    RkWatchedJob *job = rk_process_table_find_job(process_table, step->job);
    if (job) {
        g_ptr_array_add(agent->step_ends, rk_step_end_begin(process_table, job));
    }
    // Rankle itself causes the status that the launch now gives. So no failure is reported to
    // explain it: neither that of the step's driver, nor one that was suspected earlier.
    rk_process_table_mark_failed_elsewhere(process_table, step->job);
    agent->first_failure.has_reported = true;
    return rk_message_pack(&rk_done_schema, NULL);
}

static RkMessage *serve_hold(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RunAgent *agent = request->server->role;
    const RkHoldRequest *hold = request->body;
    rk_handoffs_set_core_path(agent->handoffs, hold->core_path);
    return rk_message_pack(&rk_done_schema, NULL);
}

static const RkRequestHandler handlers[] = {
    {&rk_launched_request_schema, serve_launched},
    {&rk_round_request_schema, serve_round},
    {&rk_sample_request_schema, serve_sample},
    {&rk_core_request_schema, serve_core},
    {&rk_terminate_request_schema, serve_terminate},
    {&rk_finish_request_schema, serve_finish},
    {&rk_hold_request_schema, serve_hold},
    {&rk_end_step_request_schema, serve_end_step},
    {NULL},
};

// An agent that a rank has started is killed with that rank's step. The front end must know that no
// rank is left here, or it would report the node as lost.
static void announce_if_last(RkRequestServer *server, const RkWatched *process)
{
    RK_FOREACH (const RkWatched, other, process->job->processes) {
        if (other != process && !other->has_ended && !other->is_judged) {
            return;
        }
    }
    if (rk_watched_job_is_parallel(process->job) && !server->watch->is_local) {
        rk_request_server_send_event(server, &rk_last_rank_event_schema,
                                     &(RkLastRankEvent){process->job->id});
    }
}

// The other ranks may come to wait for one that has ended. A short job that has no MPI may have
// made its groups since the last round.
static void keep_groups(RkStackReader *reader, const RkWatched *process)
{
    if (!process->is_judged && rk_watched_job_is_parallel(process->job) &&
        !process->job->has_failed &&
        (!process->ledger ||
         rk_torch_reader_has_seen(rk_stack_reader_torch(reader), process->pid))) {
        rk_stack_reader_keep_groups(reader, process->pid, process->rank);
    }
}

static void let_process_end(RkRequestServer *server)
{
    keep_groups(server->job_reader.reader, server->event_source.process);
    server->job_reader.dying = NULL;
    announce_if_last(server, server->event_source.process);
    rk_event_source_settle(&server->event_source);
}

// If the exit is a failure to report, the process is held from now on.
static void examine_ending(RkRequestServer *server)
{
    RunAgent *agent = server->role;
    RkJobReader *job_reader = &server->job_reader;
    job_reader->exit_cause =
        rk_event_source_judge(&server->event_source, rk_stack_reader_modules(job_reader->reader));
    job_reader->dying = server->event_source.process;
    RkReport *report = rk_first_failure_examine(&agent->first_failure);
    if (report) {
        announce_ending(server, job_reader->dying, report);
        agent->hold_until_us = g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US;
    } else {
        let_process_end(server);
    }
}

// Ranks that the preload does not reach cannot announce themselves.
static void scan_if_due(RkRequestServer *server)
{
    RunAgent *agent = server->role;
    if (agent->launch && g_get_monotonic_time() >= agent->scan_at_us) {
        rk_process_table_scan(server->process_table, agent->launch);
        agent->scan_gap_us = MIN(2 * agent->scan_gap_us, LAST_SCAN_US);
        agent->scan_at_us = g_get_monotonic_time() + agent->scan_gap_us;
    }
}

// Returns whether the front end's next message lets a held process go on.
static bool serve_front_end(RkRequestServer *server)
{
    g_autoptr(RkMessage) message = rk_request_server_receive(server);
    if (message && message->role == RK_MESSAGE_REQUEST) {
        rk_request_server_serve(server, message);
    }
    return !message || rk_message_has_type(message, &rk_resume_event_schema);
}

enum {
    FRONT_END,
    DEBUGGER,
    N_CLIENTS,
};

// The tracer's events wait meanwhile, since taking the next one would resume the failed thread. The
// hold ends when the front end resumes the process or falls silent, or a debugger takes the
// process.
static void serve_during_hold(RkRequestServer *server, GPollFD clients[N_CLIENTS])
{
    RunAgent *agent = server->role;
    const RkEventSource *event_source = &server->event_source;
    if (event_source->is_call) {
        rk_link_call_reassure(&event_source->call);
    }
    bool is_over = false;
    if (rk_wait((RkWakeUp){clients, N_CLIENTS}, g_get_monotonic_time() + REASSURE_US)) {
        bool is_exiting = !event_source->is_call && event_source->event.kind != RK_TRACE_SIGNAL;
        is_over = clients[FRONT_END].revents
                      ? serve_front_end(server)
                      : rk_handoffs_serve(agent->handoffs, &server->job_reader, is_exiting);
        agent->hold_until_us = g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US;
    }
    if (is_over || server->is_closed || g_get_monotonic_time() >= agent->hold_until_us) {
        let_process_end(server);
    }
}

// A process that is exiting goes before a request, so that a reply accounts for all that has
// happened until then.
static void serve_next(RkRequestServer *server, GPollFD clients[N_CLIENTS])
{
    RunAgent *agent = server->role;
    rk_event_source_await(&server->event_source, clients, N_CLIENTS,
                          agent->launch ? agent->scan_at_us
                                        : g_get_monotonic_time() + LAST_SCAN_US);
    if (server->event_source.process) {
        examine_ending(server);
    } else if (clients[FRONT_END].revents) {
        serve_front_end(server);
    } else if (clients[DEBUGGER].revents) {
        rk_handoffs_serve(agent->handoffs, &server->job_reader, false);
    } else {
        scan_if_due(server);
    }
}

// One task does all the work, so that requests, debuggers and the tracer's events take turns.
void rk_serve_run(RkRequestServer *server)
{
    g_autoptr(RkHandoffs) handoffs = rk_handoffs_new(server->watch->address);
    g_autoptr(GPtrArray) step_ends =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_step_end_free);
    RunAgent agent = {.handoffs = handoffs, .step_ends = step_ends};
    rk_first_failure_init(&agent.first_failure, &server->job_reader);
    server->role = &agent;
    server->handlers = handlers;
    GPollFD clients[N_CLIENTS] = {[FRONT_END] = {server->connection->fd, G_IO_IN | G_IO_HUP},
                                  [DEBUGGER] = {rk_handoffs_fd(handoffs), G_IO_IN}};
    while (!server->is_closed || server->job_reader.dying) {
        (server->job_reader.dying ? serve_during_hold : serve_next)(server, clients);
    }
    rk_first_failure_clear(&agent.first_failure);
    server->role = NULL;
}
