#include "node/agent/tracer_handoff.h"

#include "common/base/scoped.h"
#include "common/net/local_socket.h"
#include "common/rank_interface/link.h"
#include "node/agent/connection.h"
#include "node/agent/hosted_debugger.h"

#include <poll.h>
#include <sys/socket.h>

#define REQUEST_PATIENCE_US (2 * G_TIME_SPAN_SECOND)
#define HANDOFF_PATIENCE_US (90 * G_TIME_SPAN_SECOND)

struct RkHandoffs {
    int listener;
    GArray *borrowers; // Their connections.
    char *core_path;
    pid_t stopped; // The process that was handed over with SIGSTOP, or 0.
};

static char *name_socket(const char *address)
{
    return g_strconcat(address, "-loans", NULL);
}

RkHandoffs *rk_handoffs_new(const char *address)
{
    g_autofree char *name = name_socket(address);
    RkHandoffs handoffs = {rk_local_listen(name, SOCK_STREAM, NULL),
                           g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(handoffs.borrowers, (GDestroyNotify)rk_close);
    return g_memdup2(&handoffs, sizeof handoffs);
}

void rk_handoffs_free(RkHandoffs *handoffs)
{
    rk_close(&handoffs->listener);
    g_array_unref(handoffs->borrowers);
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
                             json_t *handoff)
{
    const RkWatched *process = job_reader->dying;
    g_autofree char *reason = g_strdup(job_reader->ending.failure.text);
    reason[0] = g_ascii_toupper(reason[0]);
    json_object_set_new(handoff, "reason", json_string(reason));
    json_object_set_new(
        handoff, "tid",
        json_integer(job_reader->ending.tid ? job_reader->ending.tid : process->pid));
    if (!is_exiting) {
        rk_tracer_hand_over(job_reader->process_table->tracer, process->pid);
        handoffs->stopped = process->pid;
    } else if (handoffs->core_path &&
               (access(handoffs->core_path, R_OK) == 0 ||
                rk_job_reader_write_core(job_reader, process->job, process->rank,
                                         handoffs->core_path, NULL))) {
        json_object_set_new(handoff, "core", rk_json_from_path(handoffs->core_path));
    }
}

static json_t *lend(RkHandoffs *handoffs, RkJobReader *job_reader, RkWatched *process,
                    bool is_exiting)
{
    json_t *handoff = json_pack("{s:i}", "pid", process->pid);
    if (process->ledger) {
        json_object_set_new(
            handoff, "ledger",
            json_sprintf("/proc/%d/fd/%d", getpid(), rk_ledger_reader_fd(process->ledger)));
    }
    if (process == job_reader->dying) {
        describe_failure(handoffs, job_reader, is_exiting, handoff);
    }
    if (process != job_reader->dying || !is_exiting) {
        rk_tracer_remove(job_reader->process_table->tracer, process->pid);
        process->is_lent |= process->is_traced;
        process->is_traced = false;
    }
    return handoff;
}

bool rk_handoffs_serve(RkHandoffs *handoffs, RkJobReader *job_reader, bool is_exiting)
{
    rk_autofd int fd = rk_local_accept(handoffs->listener, &(pid_t){0});
    g_autoptr(json_t) request =
        fd >= 0 ? rk_channel_receive(fd, g_get_monotonic_time() + REQUEST_PATIENCE_US, NULL) : NULL;
    if (!request) {
        return false;
    }
    if (rk_message_is(request, "host")) {
        rk_hosted_debugger_start(fd, request);
        return false;
    }
    const json_t *pids = json_object_get(request, "pids");
    json_t *ranks = json_array();
    for (size_t i = 0; i < json_array_size(pids); i++) {
        RkWatched *process = rk_process_table_find(
            job_reader->process_table, (pid_t)json_integer_value(json_array_get(pids, i)));
        if (process) {
            json_array_append_new(ranks, lend(handoffs, job_reader, process, is_exiting));
        }
    }
    rk_channel_send(fd, json_pack("{s:s, s:o}", "type", "loan", "ranks", ranks), NULL);
    g_array_append_val(handoffs->borrowers, fd);
    fd = -1;
    return job_reader->dying && job_reader->dying->is_lent;
}

bool rk_handoffs_review(RkHandoffs *handoffs, RkProcessTable *process_table)
{
    bool was_lent = handoffs->borrowers->len > 0;
    for (size_t i = handoffs->borrowers->len; i-- > 0;) {
        if (poll(&(struct pollfd){g_array_index(handoffs->borrowers, int, i), POLLRDHUP}, 1, 0) >
            0) {
            g_array_remove_index(handoffs->borrowers, i);
        }
    }
    if (handoffs->borrowers->len > 0) {
        return true;
    }
    // The debugger may have gone before it could attach.
    if (rk_process_table_find(process_table, handoffs->stopped)) {
        kill(handoffs->stopped, SIGCONT);
    }
    handoffs->stopped = 0;
    RK_FOREACH (const RkWatchedJob, job, process_table->jobs) {
        RK_FOREACH (RkWatched, process, job->processes) {
            // Its gdb may need a moment longer, and then this is tried again.
            if (process->is_lent && !process->has_ended) {
                process->is_traced = rk_tracer_add(process_table->tracer, process->pid);
                process->is_lent = !process->is_traced;
            }
        }
    }
    return was_lent;
}

int rk_handoffs_connect(const RkJob *job)
{
    RK_FOREACH (const RkMember, member, job->members) {
        size_t length = 0;
        char *text = rk_proc_read(member->pid, "environ", &length);
        g_autoptr(GBytes) environment = g_bytes_new_take(text, text ? length : 0);
        const char *address = rk_environment_get(environment, RK_LINK_VARIABLE);
        if (address) {
            g_autofree char *name = name_socket(address);
            return rk_local_connect(name, SOCK_STREAM);
        }
    }
    return -1;
}

json_t *rk_borrow(const RkJob *job, int *connection)
{
    json_t *pids = json_array();
    RK_FOREACH (const RkMember, member, job->members) {
        json_array_append_new(pids, json_integer(member->pid));
    }
    *connection = rk_handoffs_connect(job);
    g_autoptr(json_t) handoff =
        rk_channel_send(*connection, json_pack("{s:s, s:o}", "type", "borrow", "pids", pids), NULL)
            ? rk_channel_receive(*connection, g_get_monotonic_time() + HANDOFF_PATIENCE_US, NULL)
            : NULL;
    return json_incref(json_object_get(handoff, "ranks"));
}
