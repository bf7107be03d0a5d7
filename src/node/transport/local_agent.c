#include "node/transport/local_agent.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/agent/agent.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    EXIT_PATIENCE_MS = 2000,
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
    RkLocalAgent agent = {.fd = ends[0], .patience_ms = EXIT_PATIENCE_MS};
    if (!self || !g_spawn_async_with_pipes_and_fds(
                     NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                     prepare_agent, GINT_TO_POINTER(getpid()), -1, -1, -1, &theirs,
                     &(int){RK_AGENT_FD}, 1, &agent.pid, NULL, NULL, NULL, error)) {
        g_prefix_error(error, "cannot start an agent: ");
        close(agent.fd);
        return NULL;
    }
    return g_memdup2(&agent, sizeof agent);
}

void rk_local_agent_free(RkLocalAgent *agent)
{
    if (!agent) {
        return;
    }
    // Its end of the channel closes when it exits. One stuck in the kernel is not waited for.
    shutdown(agent->fd, SHUT_WR);
    if (poll(&(struct pollfd){agent->fd, POLLRDHUP}, 1, agent->patience_ms) > 0) {
        waitpid(agent->pid, NULL, 0);
    } else {
        kill(agent->pid, SIGKILL);
    }
    close(agent->fd);
    g_free(agent);
}
