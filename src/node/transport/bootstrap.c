#include "node/transport/bootstrap.h"

#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/net/local_socket.h"
#include "common/rank_interface/link.h"
#include "node/transport/node_proxy.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

// After a failure, so that not every program of a script waits for the same failure again.
#define DISCOURAGE_US G_TIME_SPAN_MINUTE

#define RETRY_US (10 * G_TIME_SPAN_MILLISECOND)
#define MAX_TRIES 100

// Whoever listens at this name is starting the agent. The others wait for it to hang up.
static char *name_turnstile(const char *address)
{
    return g_strconcat(address, "-join", NULL);
}

// What the job waits for: its processes at the turnstile, and its launcher for stderr to close.
typedef struct {
    int turnstile, log;
} Hold;

static void let_job_go_on(void *data)
{
    Hold *hold = data;
    rk_close(&hold->log);
    rk_close(&hold->turnstile);
}

static Hold leave_job(int turnstile)
{
    setsid();
    Hold hold = {dup2(turnstile, STDERR_FILENO + 1)};
    hold.log = dup2(STDERR_FILENO, STDERR_FILENO + 2);
    closefrom(STDERR_FILENO + 3);
    rk_autofd int null = open("/dev/null", O_RDWR);
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        dup2(null, stream);
    }
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    return hold;
}

static void be_agent(const RkTicket *ticket, const char *path, int turnstile)
{
    Hold hold = leave_job(turnstile);
    g_autoptr(GError) error = NULL;
    if (rk_node_proxy_serve(ticket, &(RkNodeProxyOptions){NULL, let_job_go_on, &hold}, &error)) {
        return;
    }
    dprintf(hold.log, "rankle: %s is not watched: %s\n", g_get_host_name(), error->message);
    rk_close(&hold.log);
    int64_t deadline_us = g_get_monotonic_time() + DISCOURAGE_US;
    while (g_get_monotonic_time() < deadline_us && access(path, R_OK) == 0) {
        poll(&(struct pollfd){hold.turnstile, POLLIN}, 1, 1000);
        rk_close(&(int){rk_local_accept(hold.turnstile, &(pid_t){0})});
    }
}

bool rk_bootstrap_agent(const char *path, const char *address, GError **error)
{
    rk_reserve_streams();
    RkTicket ticket = {0};
    if (!rk_ticket_load(path, &ticket, error)) {
        return false;
    }
    g_autofree char *name = name_turnstile(address);
    rk_autofd int turnstile = -1;
    rk_autofd int waiter = -1;
    rk_autofd int agent = -1;
    // Another process may have taken the name, and not listen there yet.
    for (int tries = 0; tries < MAX_TRIES && waiter < 0 && agent < 0;
         g_usleep(tries++ ? RETRY_US : 0)) {
        turnstile = rk_local_listen(name, SOCK_STREAM, NULL);
        waiter = rk_local_connect(name, SOCK_STREAM);
        agent = rk_local_connect(address, SOCK_SEQPACKET);
    }
    if (turnstile >= 0 && agent < 0 && fork() == 0) {
        be_agent(&ticket, path, turnstile);
        _exit(0);
    }
    rk_close(&turnstile);
    if (waiter >= 0) {
        poll(&(struct pollfd){waiter, POLLIN}, 1, RK_LINK_PATIENCE_S * 1000);
    }
    return true;
}
