#include "node/agent/tracer_handoff.h"

#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/net/channel.h"
#include "common/net/local_socket.h"
#include "node/agent/agent.h"
#include "node/agent/handoff_client.h"

#include <sys/socket.h>

#define REQUEST_PATIENCE_US (2 * G_TIME_SPAN_SECOND)

struct RkHandoffs {
    int listener;
    GArray *debuggers; // The connections of those that have ranks.
    char *core_path;
    pid_t stopped; // The process that was handed over with SIGSTOP, or 0.
};

RkHandoffs *rk_handoffs_new(const char *address)
{
    g_autofree char *name = rk_handoff_socket_name(address);
    RkHandoffs handoffs = {rk_local_listen(name, SOCK_STREAM, NULL),
                           g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(handoffs.debuggers, (GDestroyNotify)rk_close);
    return g_memdup2(&handoffs, sizeof handoffs);
}

void rk_handoffs_free(RkHandoffs *handoffs)
{
    rk_close(&handoffs->listener);
    g_array_unref(handoffs->debuggers);
    g_free(handoffs->core_path);
    g_free(handoffs);
}

int rk_handoffs_fd(const RkHandoffs *handoffs)
{
    return handoffs->listener;
}

void rk_handoffs_set_core_path(RkHandoffs *handoffs, const char *path)
{
    g_free(handoffs->core_path);
    handoffs->core_path = g_strdup(path);
}

static void describe_failure(RkHandoffs *handoffs, RkJobReader *job_reader, bool is_exiting,
                             RkHandoffProcess *handoff)
{
    const RkWatched *process = job_reader->dying;
    handoff->failure = rk_schema_copy(&rk_failure_schema, &job_reader->exit_cause.failure);
    handoff->failed_tid = job_reader->exit_cause.tid ? job_reader->exit_cause.tid : process->pid;
    if (!is_exiting) {
        rk_tracer_hand_over(job_reader->process_table->tracer, process->pid);
        handoffs->stopped = process->pid;
    } else if (handoffs->core_path &&
               (access(handoffs->core_path, R_OK) == 0 ||
                rk_job_reader_write_core(job_reader, process->job, process->rank,
                                         handoffs->core_path, NULL))) {
        handoff->core_path = g_strdup(handoffs->core_path);
    }
}

static void hand_over(RkHandoffs *handoffs, RkJobReader *job_reader, RkWatched *process,
                      bool is_exiting, RkHandoffProcess *handoff)
{
    handoff->pid = process->pid;
    handoff->python_hook = (int64_t)process->python_hook;
    if (process->ledger) {
        handoff->ledger_path =
            g_strdup_printf("/proc/%d/fd/%d", getpid(), rk_ledger_reader_fd(process->ledger));
    }
    if (process == job_reader->dying) {
        describe_failure(handoffs, job_reader, is_exiting, handoff);
    }
    if (process != job_reader->dying || !is_exiting) {
        rk_tracer_remove(job_reader->process_table->tracer, process->pid);
        process->is_handed_off |= process->is_traced;
        process->is_traced = false;
    }
}

// The hosted agent must outlive the run, to take its breakpoints out.
static void leave_session(gpointer unused G_GNUC_UNUSED)
{
    setsid();
}

// The tracer reaps the new agent. If it does not start, the other end sees @fd close.
static void start_hosted_agent(int fd, const RkHostRequest *request)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (self) {
        g_spawn_async_with_pipes_and_fds(request->folder, (const char *[]){self, "agent", NULL},
                                         (const char *const *)request->environment,
                                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                             G_SPAWN_STDERR_TO_DEV_NULL,
                                         leave_session, NULL, -1, -1, -1, &fd, &(int){RK_AGENT_FD},
                                         1, NULL, NULL, NULL, NULL, NULL);
    }
}

bool rk_handoffs_serve(RkHandoffs *handoffs, RkJobReader *job_reader, bool is_exiting)
{
    rk_autofd int fd = rk_local_accept(handoffs->listener, &(pid_t){0});
    g_autoptr(RkMessage) message =
        fd >= 0 ? rk_channel_receive(fd, g_get_monotonic_time() + REQUEST_PATIENCE_US, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    if (message && !rk_message_check_version(message, &error)) {
        rk_channel_send(fd, rk_message_address(rk_message_pack_error(error), RK_MESSAGE_REPLY, 0));
        return false;
    }
    const RkHostRequest *hosting = rk_message_as(message, &rk_host_request_schema);
    if (hosting) {
        start_hosted_agent(fd, hosting);
    }
    const RkHandoffList *request = rk_message_as(message, &rk_handoff_list_schema);
    if (!request) {
        return false;
    }
    RkHandoffList reply = {0};
    RK_FOREACH (const RkHandoffProcess, wanted, request->processes) {
        RkWatched *process = rk_process_table_find(job_reader->process_table, wanted->pid);
        if (process) {
            hand_over(handoffs, job_reader, process, is_exiting,
                      rk_schema_list_add(&rk_handoff_process_schema, &reply.processes));
        }
    }
    rk_channel_send(fd,
                    rk_message_address(rk_message_pack_and_clear(&rk_handoff_list_schema, &reply),
                                       RK_MESSAGE_REPLY, 0));
    g_array_append_val(handoffs->debuggers, fd);
    fd = -1;
    return job_reader->dying && job_reader->dying->is_handed_off;
}

bool rk_handoffs_review(RkHandoffs *handoffs, RkProcessTable *process_table)
{
    bool had_debugger = handoffs->debuggers->len > 0;
    for (size_t i = handoffs->debuggers->len; i-- > 0;) {
        if (rk_fd_is_ready(g_array_index(handoffs->debuggers, int, i), POLLRDHUP)) {
            g_array_remove_index(handoffs->debuggers, i);
        }
    }
    if (handoffs->debuggers->len > 0) {
        return true;
    }
    // The debugger may have gone before it could attach.
    if (rk_process_table_find(process_table, handoffs->stopped)) {
        kill(handoffs->stopped, SIGCONT);
    }
    handoffs->stopped = 0;
    RK_FOREACH (const RkWatchedJob, job, process_table->jobs) {
        RK_FOREACH (RkWatched, process, job->processes) {
            // If gdb has yet to detach, this fails, and the next round tries again.
            if (process->is_handed_off && !process->has_ended) {
                process->is_traced = rk_tracer_add(process_table->tracer, process->pid);
                process->is_handed_off = !process->is_traced;
            }
        }
    }
    return had_debugger;
}
