#include "node/agent/request_server.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "node/launchers/cuda_settings.h"

#include <sys/stat.h>

void rk_request_server_send(RkRequestServer *server, json_t *message)
{
    server->is_closed |= !rk_channel_send(server->connection->fd, message, NULL);
}

RkWatchedJob *rk_request_server_find_job(const RkRequestServer *server, const json_t *request,
                                         GError **error)
{
    RkWatchedJob *job =
        rk_process_table_find_job(server->process_table, rk_message_text(request, "job"));
    if (!job) {
        g_set_error(error, RK_ERROR, RK_ERROR_ABSENT, "the job has ended");
    }
    return job;
}

json_t *rk_request_server_answer_round(RkRequestServer *server, const json_t *request,
                                       GError **error G_GNUC_UNUSED)
{
    RkCopyDepth depth =
        json_is_true(json_object_get(request, "whole")) ? RK_COPY_WHOLE : RK_COPY_IF_STILL;
    if (!server->event_source.process) {
        rk_process_table_tidy(server->process_table);
    }
    json_t *jobs = json_array();
    RK_FOREACH (const RkWatchedJob, job, server->process_table->jobs) {
        if (rk_watched_job_is_live(job)) {
            json_array_append_new(jobs, rk_job_reader_read_progress(job, depth));
        }
    }
    return json_pack("{s:s, s:o}", "type", "round", "jobs", jobs);
}

json_t *rk_request_server_answer_stacks(RkRequestServer *server, const json_t *request,
                                        GError **error)
{
    const RkWatchedJob *job = rk_request_server_find_job(server, request, error);
    g_autoptr(RkStacksRequest) what = job ? rk_stacks_request_from_json(request, error) : NULL;
    g_autoptr(RkReport) report =
        what ? rk_job_reader_read_stacks(&server->job_reader, job, what, error) : NULL;
    return report ? rk_message_from_report(report) : NULL;
}

static json_t *answer_locate(RkRequestServer *server, const json_t *request,
                             GError **error G_GNUC_UNUSED)
{
    const RkWatched *process =
        rk_process_table_find(server->process_table, (pid_t)rk_message_number(request, "member"));
    return json_pack("{s:s, s:s}", "type", "done", "job", process ? process->job->id : "");
}

static json_t *answer_proceed(RkRequestServer *server, const json_t *request G_GNUC_UNUSED,
                              GError **error G_GNUC_UNUSED)
{
    if (server->gate->len > 0) {
        g_array_remove_index(server->gate, 0);
    }
    return rk_message_new("done");
}

static const RkHandler own_handlers[] = {
    {"round", rk_request_server_answer_round},
    {"stacks", rk_request_server_answer_stacks},
    {"locate", answer_locate},
    {"proceed", answer_proceed},
    {NULL},
};

static bool handle(RkRequestServer *server, const RkHandler *handlers, const json_t *request)
{
    for (const RkHandler *handler = handlers; handler->type; handler++) {
        if (rk_message_is(request, handler->type)) {
            g_autoptr(GError) error = NULL;
            json_t *answer = handler->answer(server, request, &error);
            rk_request_server_send(server, answer ? answer : rk_message_from_error(error));
            return true;
        }
    }
    return false;
}

bool rk_request_server_serve(RkRequestServer *server)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = rk_channel_receive(
        server->connection->fd, g_get_monotonic_time() + RK_FRONT_END_PATIENCE_US, &error);
    if (!request) {
        server->is_closed |= !g_error_matches(error, RK_ERROR, RK_ERROR_TIMEOUT);
        return false;
    }
    return handle(server, server->handlers, request) || handle(server, own_handlers, request);
}

static void watch_for_spread(RkLinkCall *call, void *data)
{
    RkRequestServer *server = data;
    RkProcess process = {.pid = call->pid};
    rk_proc_stat(process.pid, &process.stat);
    g_autoptr(GBytes) environment = rk_process_environment(&process);
    if (rk_program_leaves_host(process.stat.name, environment)) {
        int connection = rk_link_call_hold(server->event_source.links, call);
        g_array_append_val(server->gate, connection);
        rk_process_table_note_spread(server->process_table, process.pid);
        const char *job = g_str_equal(process.stat.name, "srun")
                              ? rk_environment_get(environment, "SLURM_JOB_ID")
                              : NULL;
        rk_request_server_send(
            server, json_pack("{s:s, s:s*}", "type", "spread", "slurm_job", rk_text_intern(job)));
    }
}

static void send_progress(void *server)
{
    rk_connection_send_progress(((RkRequestServer *)server)->connection);
}

// Between two samples the ranks must still be able to take signals and make threads.
static void wait_between_samples(int64_t duration_us, void *data)
{
    RkRequestServer *server = data;
    int64_t deadline_us = g_get_monotonic_time() + duration_us;
    while (!server->event_source.process && g_get_monotonic_time() < deadline_us) {
        rk_event_source_await(&server->event_source, -1, deadline_us);
    }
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

bool rk_request_server_run(RkConnection *connection, const json_t *message,
                           RkRequestServerRole role, GError **error)
{
    prepare_process();
    g_autoptr(GError) failure = NULL;
    g_autoptr(RkRankLinks) links = rk_rank_links_new(rk_message_text(message, "address"), &failure);
    if (!links) {
        return rk_channel_send(connection->fd, rk_message_from_error(failure), error);
    }
    g_autofree char *program = rk_json_to_path(json_object_get(message, "program"));
    g_autoptr(RkProcessTable) process_table =
        rk_process_table_new(program, getppid(), !json_object_get(message, "debugger"));
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(program);
    g_autoptr(GArray) gate = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(gate, (GDestroyNotify)rk_close);
    bool is_home = json_is_true(json_object_get(message, "home"));
    RkRequestServer server = {
        .connection = connection,
        .greeting = message,
        .is_home = is_home,
        .process_table = process_table,
        .event_source = {process_table, links, is_home ? watch_for_spread : NULL, &server},
        .job_reader = {process_table, reader, send_progress, wait_between_samples, &server},
        .gate = gate,
    };
    const char *gpu_folder = rk_message_text(message, "gpu_folder");
    bool has_gpu_folder = gpu_folder && mkdir(gpu_folder, S_IRWXU) == 0;
    rk_request_server_send(&server, rk_message_new("watching"));
    role(&server, message);
    if (has_gpu_folder) {
        rk_cuda_remove_folder(gpu_folder);
    }
    return true;
}
