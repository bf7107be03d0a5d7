#include "node/transport/local_agent.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/agent/agent.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define EXIT_PATIENCE_US (2 * G_TIME_SPAN_SECOND)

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
    RkLocalAgent agent = {.connection.fd = ends[0], .patience_us = EXIT_PATIENCE_US};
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
