#include "agent/loans.h"

#include "agent/connection.h"
#include "agent/hosted_debugger.h"
#include "base/link.h"
#include "base/scoped.h"
#include "net/local_socket.h"

#include <poll.h>
#include <sys/socket.h>

#define REQUEST_PATIENCE_US (2 * G_TIME_SPAN_SECOND)
#define LOAN_PATIENCE_US (90 * G_TIME_SPAN_SECOND)

struct RkLoans {
    int listener;
    GArray *borrowers; // Their connections.
    char *core_path;
    pid_t stopped; // The process that was handed over with SIGSTOP, or 0.
};

static char *name_socket(const char *address)
{
    return g_strconcat(address, "-loans", NULL);
}

RkLoans *rk_loans_new(const char *address)
{
    g_autofree char *name = name_socket(address);
    RkLoans loans = {rk_local_listen(name, SOCK_STREAM, NULL),
                     g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(loans.borrowers, (GDestroyNotify)rk_close);
    return g_memdup2(&loans, sizeof loans);
}

void rk_loans_free(RkLoans *loans)
{
    rk_close(&loans->listener);
    g_array_unref(loans->borrowers);
    g_free(loans->core_path);
    g_free(loans);
}

int rk_loans_fd(const RkLoans *loans)
{
    return loans->listener;
}

void rk_loans_set_core_path(RkLoans *loans, const char *path)
{
    g_free(loans->core_path);
    loans->core_path = g_strdup(path);
}

static void describe_failure(RkLoans *loans, RkInspector *inspector, bool is_exiting, json_t *loan)
{
    const RkWatched *process = inspector->dying;
    g_autofree char *reason = g_strdup(inspector->ending.failure.text);
    reason[0] = g_ascii_toupper(reason[0]);
    json_object_set_new(loan, "reason", json_string(reason));
    json_object_set_new(loan, "tid",
                        json_integer(inspector->ending.tid ? inspector->ending.tid : process->pid));
    if (!is_exiting) {
        rk_tracer_hand_over(inspector->roster->tracer, process->pid);
        loans->stopped = process->pid;
    } else if (loans->core_path && (access(loans->core_path, R_OK) == 0 ||
                                    rk_inspect_write_core(inspector, process->job, process->rank,
                                                          loans->core_path, NULL))) {
        json_object_set_new(loan, "core", rk_json_from_path(loans->core_path));
    }
}

static json_t *lend(RkLoans *loans, RkInspector *inspector, RkWatched *process, bool is_exiting)
{
    json_t *loan = json_pack("{s:i}", "pid", process->pid);
    if (process->ledger) {
        json_object_set_new(
            loan, "ledger",
            json_sprintf("/proc/%d/fd/%d", getpid(), rk_ledger_reader_fd(process->ledger)));
    }
    if (process == inspector->dying) {
        describe_failure(loans, inspector, is_exiting, loan);
    }
    if (process != inspector->dying || !is_exiting) {
        rk_tracer_remove(inspector->roster->tracer, process->pid);
        process->is_lent |= process->is_traced;
        process->is_traced = false;
    }
    return loan;
}

bool rk_loans_serve(RkLoans *loans, RkInspector *inspector, bool is_exiting)
{
    rk_autofd int fd = rk_local_accept(loans->listener, &(pid_t){0});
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
        RkWatched *process =
            rk_roster_find(inspector->roster, (pid_t)json_integer_value(json_array_get(pids, i)));
        if (process) {
            json_array_append_new(ranks, lend(loans, inspector, process, is_exiting));
        }
    }
    rk_channel_send(fd, json_pack("{s:s, s:o}", "type", "loan", "ranks", ranks), NULL);
    g_array_append_val(loans->borrowers, fd);
    fd = -1;
    return inspector->dying && inspector->dying->is_lent;
}

bool rk_loans_review(RkLoans *loans, RkRoster *roster)
{
    bool was_lent = loans->borrowers->len > 0;
    for (size_t i = loans->borrowers->len; i-- > 0;) {
        if (poll(&(struct pollfd){g_array_index(loans->borrowers, int, i), POLLRDHUP}, 1, 0) > 0) {
            g_array_remove_index(loans->borrowers, i);
        }
    }
    if (loans->borrowers->len > 0) {
        return true;
    }
    // The debugger may have gone before it could attach.
    if (rk_roster_find(roster, loans->stopped)) {
        kill(loans->stopped, SIGCONT);
    }
    loans->stopped = 0;
    RK_FOREACH (const RkWatchedJob, job, roster->jobs) {
        RK_FOREACH (RkWatched, process, job->processes) {
            // Its gdb may need a moment longer, and then this is tried again.
            if (process->is_lent && !process->has_ended) {
                process->is_traced = rk_tracer_add(roster->tracer, process->pid);
                process->is_lent = !process->is_traced;
            }
        }
    }
    return was_lent;
}

int rk_loans_connect(const RkJob *job)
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
    *connection = rk_loans_connect(job);
    g_autoptr(json_t) loan =
        rk_channel_send(*connection, json_pack("{s:s, s:o}", "type", "borrow", "pids", pids), NULL)
            ? rk_channel_receive(*connection, g_get_monotonic_time() + LOAN_PATIENCE_US, NULL)
            : NULL;
    return json_incref(json_object_get(loan, "ranks"));
}
