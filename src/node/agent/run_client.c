#include "node/agent/run_client.h"

#include "common/base/scoped.h"
#include "common/net/local_socket.h"
#include "common/protocol/connection_messages.h"
#include "node/target/tracer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define REQUEST_PATIENCE_US (2 * G_TIME_SPAN_SECOND)
#define ACKNOWLEDGEMENT_PATIENCE_US (10 * G_TIME_SPAN_SECOND)
#define REPLY_PATIENCE_US (2 * G_TIME_SPAN_MINUTE)

static char *make_address_prefix(void)
{
    // Containers may share the abstract names, yet number their processes alike.
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    return g_strdup_printf("rankle-run-%ju-", (uintmax_t)space.st_ino);
}

char *rk_run_client_address(pid_t agent)
{
    g_autofree char *prefix = make_address_prefix();
    return g_strdup_printf("%s%d", prefix, agent);
}

// Returns the agents, as pid_t, of all runs on this host.
static GArray *list_agents(void)
{
    GArray *agents = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *prefix = make_address_prefix();
    g_autofree char *sockets = rk_proc_read(getpid(), "net/unix", NULL);
    for (char *at = sockets; at && (at = strstr(at, prefix));) {
        pid_t agent = (pid_t)strtol(at + strlen(prefix), &at, 10);
        g_array_append_val(agents, agent);
    }
    return agents;
}

static int connect_to_tracer(pid_t pid, const GArray *all_agents)
{
    pid_t tracer = (pid_t)rk_proc_status_number(pid, "TracerPid");
    RK_FOREACH_VALUE (const pid_t, agent, all_agents) {
        tracer = tracer == 0 && rk_tracer_follows_untraced(*agent, pid) ? *agent : tracer;
    }
    // The agent of `rankle debug` is the parent of the gdb that traces.
    pid_t agents[] = {tracer, tracer > 0 ? (pid_t)rk_proc_status_number(tracer, "PPid") : 0};
    int fd = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(agents) && agents[i] > 0 && fd < 0; i++) {
        g_autofree char *address = rk_run_client_address(agents[i]);
        fd = rk_local_connect(address, SOCK_STREAM);
    }
    return fd;
}

bool rk_run_client_is_held(pid_t pid)
{
    g_autoptr(GArray) agents = list_agents();
    rk_autofd int fd = connect_to_tracer(pid, agents);
    return fd >= 0;
}

RkMessage *rk_run_client_progress(void)
{
    return rk_message_address(rk_message_pack(&rk_progress_schema, NULL), RK_MESSAGE_PARTIAL, 0);
}

// Returns the request on @fd, if it is valid. Otherwise the client gets the reason.
static RkMessage *receive_request(int fd)
{
    g_autoptr(RkMessage) request =
        rk_channel_receive(fd, g_get_monotonic_time() + REQUEST_PATIENCE_US, NULL);
    // The acknowledgement fails if the client has given up meanwhile.
    if (!request || !rk_channel_send(fd, rk_run_client_progress())) {
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    if (!rk_message_check_version(request, &error) ||
        !rk_message_read(request, &rk_run_request_schema, &error)) {
        rk_channel_send(fd, rk_message_address(rk_message_pack_error(error), RK_MESSAGE_REPLY, 0));
        return NULL;
    }
    return g_steal_pointer(&request);
}

RkMessage *rk_run_client_accept(int listener, int *client)
{
    int fd = rk_local_accept(listener, &(pid_t){0});
    RkMessage *request = fd >= 0 ? receive_request(fd) : NULL;
    if (!request) {
        rk_close(&fd);
    }
    *client = fd;
    return request;
}

static int connect_to_holder(const RkJob *job, pid_t *member)
{
    g_autoptr(GArray) agents = list_agents();
    RK_FOREACH (const RkMember, candidate, job->members) {
        int fd = connect_to_tracer(candidate->pid, agents);
        if (fd >= 0) {
            *member = candidate->pid;
            return fd;
        }
    }
    return -1;
}

int rk_run_client_send(const RkJob *job, const RkJobRequest *request)
{
    RkRunRequest body = {.request = *request};
    int fd = connect_to_holder(job, &body.member);
    g_autoptr(RkMessage) acknowledgement =
        fd >= 0 &&
                rk_channel_send(fd, rk_message_pack_external_request(&rk_run_request_schema, &body))
            ? rk_channel_receive(fd, g_get_monotonic_time() + ACKNOWLEDGEMENT_PATIENCE_US, NULL)
            : NULL;
    if (!acknowledgement) {
        rk_close(&fd);
    }
    return fd;
}

RkMessage *rk_run_client_await(int fd, int64_t work_us, RkConnection *front_end, GError **error)
{
    for (;;) {
        g_autoptr(RkMessage) message =
            rk_channel_receive(fd, g_get_monotonic_time() + REPLY_PATIENCE_US + work_us, error);
        if (!message) {
            g_prefix_error(error, "the `rankle run` that holds the job did not finish: ");
            return NULL;
        }
        if (message->role == RK_MESSAGE_REPLY) {
            return g_steal_pointer(&message);
        }
        rk_connection_send_progress(front_end);
    }
}
