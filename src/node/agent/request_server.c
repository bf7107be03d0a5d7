#include "node/agent/request_server.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "common/protocol/connection_messages.h"
#include "node/launchers/cuda_settings.h"

#include <sys/socket.h>
#include <sys/stat.h>

void rk_request_server_close(RkRequestServer *server)
{
    server->is_closed = true;
    shutdown(server->connection->fd, SHUT_RD); // Wakes the task that reads the requests.
}

static void send_message(RkRequestServer *server, RkMessage *message, RkMessageRole role,
                         int64_t id)
{
    if (!rk_connection_send(server->connection, rk_message_address(message, role, id))) {
        rk_request_server_close(server);
    }
}

void rk_request_server_send_event(RkRequestServer *server, const RkSchema *schema, const void *body)
{
    send_message(server, rk_message_pack(schema, body), RK_MESSAGE_EVENT, 0);
}

void rk_served_request_send_partial(const RkServedRequest *request, const RkSchema *schema,
                                    const void *body)
{
    send_message(request->server, rk_message_pack(schema, body), RK_MESSAGE_PARTIAL,
                 request->message->id);
}

RkWatchedJob *rk_request_server_find_job(const RkRequestServer *server, const char *id,
                                         GError **error)
{
    RkWatchedJob *job = rk_process_table_find_job(server->process_table, id);
    if (!job) {
        g_set_error(error, RK_ERROR, RK_ERROR_ABSENT, "the job has ended");
    }
    return job;
}

RkRoundReply rk_request_server_take_round(RkRequestServer *server, const RkRoundRequest *request)
{
    if (!server->event_source.process && !rk_lock_is_taken(&server->jobs_lock)) {
        rk_spawned_ranks_poll(server->event_source.spawned);
        rk_process_table_tidy(server->process_table);
    }
    return rk_job_rounds_take(server->rounds, server->process_table->jobs, request,
                              server->job_reader.reader);
}

static RkMessage *serve_round(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    RkRoundReply reply = rk_request_server_take_round(request->server, request->body);
    return rk_message_pack_and_clear(&rk_round_reply_schema, &reply);
}

static RkMessage *serve_ledgers(const RkServedRequest *request, GError **error)
{
    RkRequestServer *server = request->server;
    const RkLedgersRequest *asked = request->body;
    const RkWatchedJob *job = rk_request_server_find_job(server, asked->job, error);
    if (!job) {
        return NULL;
    }
    RkLedgersReply reply =
        rk_job_rounds_answer(server->rounds, job, asked, server->job_reader.reader);
    return rk_message_pack_and_clear(&rk_ledgers_reply_schema, &reply);
}

RkMessage *rk_request_server_sample(const RkServedRequest *request, GError **error)
{
    RkRequestServer *server = request->server;
    const RkSampleRequest *sample = request->body;
    G_GNUC_UNUSED g_autoptr(RkLock) turn = rk_lock_take(&server->jobs_lock);
    const RkWatchedJob *job = rk_request_server_find_job(server, sample->job, error);
    g_autoptr(RkStacksRequest) options =
        job ? rk_stacks_request_from_json(sample->options, error) : NULL;
    g_autoptr(RkReport) report =
        options ? rk_job_reader_read_stacks(&server->job_reader, job, options, error) : NULL;
    return rk_message_from_report(report);
}

static RkMessage *serve_locate(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    const RkLocateRequest *locate = request->body;
    const RkWatched *process = rk_process_table_find(request->server->process_table, locate->pid);
    return rk_message_pack(&rk_locate_reply_schema,
                           &(RkLocateReply){process ? process->job->id : NULL});
}

static RkMessage *serve_proceed(const RkServedRequest *request, GError **error G_GNUC_UNUSED)
{
    if (request->server->held_launchers->len > 0) {
        g_array_remove_index(request->server->held_launchers, 0);
    }
    return rk_message_pack(&rk_done_schema, NULL);
}

static const RkRequestHandler own_handlers[] = {
    {&rk_round_request_schema, serve_round},
    {&rk_ledgers_request_schema, serve_ledgers},
    {&rk_sample_request_schema, rk_request_server_sample},
    {&rk_locate_request_schema, serve_locate},
    {&rk_proceed_request_schema, serve_proceed},
    {NULL},
};

static const RkRequestHandler *find_handler(const RkRequestServer *server, const RkMessage *message,
                                            GError **error)
{
    const RkRequestHandler *tables[] = {server->handlers, own_handlers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const RkRequestHandler *handler = tables[i]; handler->schema; handler++) {
            if (rk_message_has_type(message, handler->schema)) {
                return handler;
            }
        }
    }
    g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the agent knows no request %s", message->type);
    return NULL;
}

void rk_request_server_serve(RkRequestServer *server, RkMessage *message)
{
    g_autoptr(GError) error = NULL;
    const RkRequestHandler *handler = find_handler(server, message, &error);
    RkServedRequest request = {server, message,
                               handler ? rk_message_read(message, handler->schema, &error) : NULL};
    RkMessage *reply = request.body ? handler->serve(&request, &error) : NULL;
    send_message(server, reply ? reply : rk_message_pack_error(error), RK_MESSAGE_REPLY,
                 message->id);
}

RkMessage *rk_request_server_receive(RkRequestServer *server)
{
    RkMessage *message = rk_channel_receive(
        server->connection->fd, g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US, NULL);
    server->is_closed |= !message;
    return message;
}

// A request that has a task of its own.
typedef struct {
    RkRequestServer *server;
    RkMessage *message;
    RkTask *task;
} RunningRequest;

static void run_request(void *data)
{
    RunningRequest *running = data;
    rk_request_server_serve(running->server, running->message);
}

static void running_request_free(gpointer data)
{
    RunningRequest *running = data;
    rk_task_join(running->task);
    rk_message_free(running->message);
    g_free(running);
}

// Takes @message. @all has the RunningRequests.
static void dispatch(RkRequestServer *server, RkMessage *message, GPtrArray *all)
{
    bool is_cancel = rk_message_has_type(message, &rk_cancel_schema);
    for (size_t i = all->len; i-- > 0;) {
        const RunningRequest *running = all->pdata[i];
        if (rk_task_has_returned(running->task)) {
            g_ptr_array_remove_index(all, i);
        } else if (is_cancel && running->message->id == message->id) {
            rk_task_cancel(running->task);
        }
    }
    if (server->delegate) {
        rk_connection_send(server->delegate, message);
    } else if (message->role == RK_MESSAGE_REQUEST) {
        RunningRequest *running = g_new(RunningRequest, 1);
        *running = (RunningRequest){server, message, rk_task_start(run_request, running)};
        g_ptr_array_add(all, running);
    } else {
        rk_message_free(message);
    }
}

static void run_event_source(void *event_source)
{
    while (!rk_task_is_cancelled()) {
        rk_event_source_await(event_source, NULL, 0, RK_NO_DEADLINE);
    }
}

static void sleep_between_samples(int64_t duration_us, void *server G_GNUC_UNUSED)
{
    rk_sleep_until(g_get_monotonic_time() + duration_us);
}

void rk_request_server_serve_concurrently(RkRequestServer *server)
{
    server->job_reader.wait = sleep_between_samples;
    RkTask *events = rk_task_start(run_event_source, &server->event_source);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(running_request_free);
    while (!server->is_closed) {
        rk_wait_for_fd(server->connection->fd, G_IO_IN, RK_NO_DEADLINE);
        RkMessage *message = rk_request_server_receive(server);
        if (message) {
            dispatch(server, message, all);
        }
    }
    if (server->delegate) {
        shutdown(server->delegate->fd, SHUT_WR);
    }
    RK_FOREACH (const RunningRequest, running, all) {
        rk_task_cancel(running->task);
    }
    g_ptr_array_set_size(all, 0);
    rk_task_stop(events);
}

// Holds a launcher that is about to start processes on other hosts, and tells the front end.
static void hold_if_remote_launch(RkLinkCall *call, void *data)
{
    RkRequestServer *server = data;
    RkProcess process = {.pid = call->pid};
    rk_proc_stat(process.pid, &process.stat);
    g_autoptr(GBytes) environment = rk_process_environment(&process);
    if (rk_program_leaves_host(process.stat.name, environment)) {
        int connection = rk_link_call_hold(server->event_source.links, call);
        g_array_append_val(server->held_launchers, connection);
        rk_process_table_note_remote_launch(server->process_table, process.pid);
        const char *job = g_str_equal(process.stat.name, "srun")
                              ? rk_environment_get(environment, "SLURM_JOB_ID")
                              : NULL;
        rk_request_server_send_event(server, &rk_remote_launch_event_schema,
                                     &(RkRemoteLaunchEvent){rk_text_intern(job)});
    }
}

static void send_progress(void *server)
{
    rk_connection_send_progress(((RkRequestServer *)server)->connection);
}

// Between two samples the ranks must still be able to take signals and make threads. For a role
// with only one task, that task has to take those events itself.
static void take_events_between_samples(int64_t duration_us, void *data)
{
    RkRequestServer *server = data;
    int64_t deadline_us = g_get_monotonic_time() + duration_us;
    while (!server->event_source.process && g_get_monotonic_time() < deadline_us) {
        rk_event_source_await(&server->event_source, NULL, 0, deadline_us);
    }
}

static void prepare_process(void)
{
    // A scheduler signals every process of the job, and this one has to describe the others' end.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    g_unsetenv("DEBUGINFOD_URLS");
    rk_raise_file_limit(); // All ranks of a node may connect at once.
}

static bool has_live_rank(const RkProcessTable *process_table)
{
    RK_FOREACH (const RkWatchedJob, job, process_table->jobs) {
        RK_FOREACH (const RkWatched, process, job->processes) {
            RkProcStat stat;
            if (!process->has_ended && !process->is_judged && rk_proc_stat(process->pid, &stat) &&
                !stat.exiting) {
                return true;
            }
        }
    }
    return false;
}

void rk_request_server_run(RkConnection *connection, RkMessage *message, RkRequestServerRole role)
{
    prepare_process();
    const RkWatchRequest *watch = rk_message_as(message, &rk_watch_request_schema);
    g_autoptr(GError) error = NULL;
    g_autoptr(RkRankLinks) links = rk_rank_links_new(watch->address, &error);
    if (!links) {
        send_message(&(RkRequestServer){connection}, rk_message_pack_error(error), RK_MESSAGE_REPLY,
                     message->id);
        return;
    }
    g_autoptr(RkProcessTable) process_table =
        rk_process_table_new(watch->program, getppid(), !watch->debugger);
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(watch->program);
    g_autoptr(GArray) held_launchers = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(held_launchers, (GDestroyNotify)rk_close);
    g_autoptr(RkJobRounds) rounds = rk_job_rounds_new();
    g_autoptr(RkSpawnedRanks) spawned = rk_spawned_ranks_new(process_table);
    RkRequestServer server = {
        .connection = connection,
        .watch = watch,
        .process_table = process_table,
        .event_source = {process_table, links, watch->is_local ? hold_if_remote_launch : NULL,
                         &server, .reader = reader, .spawned = spawned,
                         .wants_post_mortem = watch->debugs_crash || watch->debugger},
        .job_reader = {process_table, reader, send_progress, take_events_between_samples, &server},
        .rounds = rounds,
        .held_launchers = held_launchers,
    };
    bool has_gpu_folder = watch->gpu_folder && mkdir(watch->gpu_folder, S_IRWXU) == 0;
    send_message(&server, rk_message_pack(&rk_watching_schema, NULL), RK_MESSAGE_REPLY,
                 message->id);
    role(&server);
    // Ranks that go on need the folder, since only a dump shows their library a fault.
    if (has_gpu_folder && !has_live_rank(process_table)) {
        rk_cuda_remove_folder(watch->gpu_folder);
    }
}
