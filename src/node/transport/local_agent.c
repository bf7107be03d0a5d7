#include "node/transport/local_agent.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "node/agent/agent.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define EXIT_PATIENCE_US (2 * G_TIME_SPAN_SECOND)
#define EXIT_POLL_US G_TIME_SPAN_MILLISECOND

enum {
    SHORTAGE_STATUS = 80, // Plus the RkShortage.
};

static void prepare_agent(gpointer front_end)
{
    // Out of the terminal's reach: Ctrl-Z must not freeze an agent that holds ranks stopped.
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != GPOINTER_TO_INT(front_end)) {
        _exit(1);
    }
}

RkLocalAgent *rk_local_agent_start(GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        rk_fail_errno(error, "cannot connect to an agent");
        return NULL;
    }
    rk_autofd int theirs = ends[1];
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    const char *argv[] = {self, "agent", NULL};
    RkLocalAgent agent = {.connection.fd = ends[0],
                          .patience_us = EXIT_PATIENCE_US,
                          .oom_kills = rk_count_oom_kills()};
    if (!self || !g_spawn_async_with_pipes_and_fds(
                     NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                     prepare_agent, GINT_TO_POINTER(getpid()), -1, -1, -1, &theirs,
                     &(int){RK_AGENT_FD}, 1, &agent.pid, NULL, NULL, NULL, error)) {
        g_prefix_error(error, "cannot start an agent: ");
        close(ends[0]);
        return NULL;
    }
    return g_memdup2(&agent, sizeof agent);
}

void rk_local_agent_exit_for_shortage(RkShortage shortage, void *unused G_GNUC_UNUSED)
{
    _exit(SHORTAGE_STATUS + (int)shortage);
}

const char *rk_local_agent_explain_end(const RkLocalAgent *agent)
{
    // A process closes its files a moment before it can be waited for.
    siginfo_t end = {0};
    for (int64_t deadline_us = g_get_monotonic_time() + EXIT_PATIENCE_US;
         waitid(P_PID, agent->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid &&
         g_get_monotonic_time() < deadline_us;) {
        rk_sleep_until(g_get_monotonic_time() + EXIT_POLL_US);
    }
    if (end.si_code == CLD_KILLED && end.si_status == SIGKILL) {
        return rk_shortage_explain_kill(agent->oom_kills);
    }
    int shortage = end.si_code == CLD_EXITED ? end.si_status - SHORTAGE_STATUS : 0;
    if (shortage == RK_SHORTAGE_FILES) {
        rk_raise_file_limit(); // As the agent has, so that its limit is named.
    }
    return shortage > RK_SHORTAGE_NONE && shortage <= RK_SHORTAGE_PROCESSES
               ? rk_text_intern(rk_shortage_describe(shortage).text)
               : NULL;
}

void rk_local_agent_free(RkLocalAgent *agent)
{
    if (!agent) {
        return;
    }
    // The agent's end of the connection closes when it exits.
    int fd = agent->connection.fd;
    shutdown(fd, SHUT_WR);
    if (rk_wait_for_fd(fd, POLLRDHUP, g_get_monotonic_time() + agent->patience_us)) {
        waitpid(agent->pid, NULL, 0);
    } else {
        kill(agent->pid, SIGKILL); // It may be stuck in the kernel, so it is not waited for.
    }
    // This wakes a task that is still writing, which must leave before the connection is freed.
    shutdown(fd, SHUT_RDWR);
    rk_lock_release(rk_lock_take(&agent->connection.write_lock));
    close(fd);
    g_free(agent);
}
