#include "node/transport/bootstrap.h"

#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/task.h"
#include "common/net/local_socket.h"
#include "common/rank_interface/link.h"
#include "node/transport/node_proxy.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

// For this long after a failure, the job's next programs do not try again and so do not wait.
#define NO_RETRY_US G_TIME_SPAN_MINUTE

#define RETRY_MS 10
#define MAX_TRIES 100

// This socket serves as a lock: whoever listens there is starting the agent. The other processes
// connect, and wait for the connection to close.
static char *name_lock(const char *address)
{
    return g_strconcat(address, "-join", NULL);
}

// The descriptors that keep the job waiting: its processes wait for the lock, and its launcher for
// stderr to close.
typedef struct {
    int lock, log;
} Hold;

static void let_job_go_on(void *data)
{
    Hold *hold = data;
    rk_close(&hold->log);
    rk_close(&hold->lock);
}

static Hold leave_job(int lock)
{
    setsid();
    Hold hold = {dup2(lock, STDERR_FILENO + 1)};
    hold.log = dup2(STDERR_FILENO, STDERR_FILENO + 2);
    rk_close_from(STDERR_FILENO + 3);
    rk_autofd int null = open("/dev/null", O_RDWR);
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        dup2(null, stream);
    }
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    return hold;
}

static void become_agent(const RkTicket *ticket, const char *path, int lock)
{
    Hold hold = leave_job(lock);
    g_autoptr(GError) error = NULL;
    if (rk_node_proxy_serve(ticket, &(RkNodeProxyOptions){NULL, let_job_go_on, &hold}, &error)) {
        return;
    }
    dprintf(hold.log, "rankle: %s is not watched: %s\n", g_get_host_name(), error->message);
    rk_close(&hold.log);
    int64_t deadline_us = g_get_monotonic_time() + NO_RETRY_US;
    while (g_get_monotonic_time() < deadline_us && access(path, R_OK) == 0) {
        rk_wait_for_fd(hold.lock, G_IO_IN, g_get_monotonic_time() + G_TIME_SPAN_SECOND);
        rk_close(&(int){rk_local_accept(hold.lock, &(pid_t){0})});
    }
}

// The child that becomes the agent executes no new program, and closes all descriptors. So this
// process must not have used the event loop, whose wake-up descriptor the child would inherit.
bool rk_bootstrap_agent(const char *path, const char *address, GError **error)
{
    rk_reserve_streams();
    RkTicket ticket = {0};
    if (!rk_ticket_load(path, &ticket, error)) {
        return false;
    }
    g_autofree char *name = name_lock(address);
    rk_autofd int lock = -1;
    rk_autofd int waiter = -1;
    rk_autofd int agent = -1;
    // Another process may have taken the name, and not listen there yet.
    for (int tries = 0; tries < MAX_TRIES && waiter < 0 && agent < 0;
         rk_fd_block_until_ready(-1, 0, tries++ ? RETRY_MS : 0)) {
        lock = rk_local_listen(name, SOCK_STREAM, NULL);
        waiter = rk_local_connect(name, SOCK_STREAM);
        agent = rk_local_connect(address, SOCK_SEQPACKET);
    }
    if (lock >= 0 && agent < 0 && fork() == 0) {
        become_agent(&ticket, path, lock);
        _exit(0);
    }
    rk_close(&lock);
    if (waiter >= 0) {
        rk_fd_block_until_ready(waiter, POLLIN, RK_LINK_PATIENCE_S * 1000);
    }
    return true;
}
