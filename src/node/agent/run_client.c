#include "node/agent/run_client.h"

#include "common/base/scoped.h"
#include "common/net/local_socket.h"
#include "node/target/tracer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define REQUEST_PATIENCE_US (2 * G_TIME_SPAN_SECOND)
#define GREETING_PATIENCE_US (10 * G_TIME_SPAN_SECOND)
#define ANSWER_PATIENCE_US (2 * G_TIME_SPAN_MINUTE)

struct RkRunClient {
    int fd;
    int64_t patience_us;
};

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

json_t *rk_run_client_accept(int listener, int *asker)
{
    *asker = rk_local_accept(listener, &(pid_t){0});
    g_autoptr(json_t) request =
        *asker >= 0 ? rk_channel_receive(*asker, g_get_monotonic_time() + REQUEST_PATIENCE_US, NULL)
                    : NULL;
    // The greeting fails if the asker has given up meanwhile.
    if (!request || !rk_channel_send(*asker, rk_message_new("progress"), NULL)) {
        rk_close(asker);
        return NULL;
    }
    return g_steal_pointer(&request);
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

RkRunClient *rk_run_client_open(const RkJob *job, const json_t *request)
{
    pid_t member = 0;
    g_autoptr(RkRunClient) relay = g_new(RkRunClient, 1);
    *relay = (RkRunClient){connect_to_holder(job, &member),
                           ANSWER_PATIENCE_US + rk_message_number(request, "interval_us") +
                               rk_message_number(request, "timeout_us")};
    if (relay->fd < 0) {
        return NULL;
    }
    json_t *copy = json_deep_copy(request);
    json_object_set_new(copy, "member", json_integer(member));
    g_autoptr(json_t) greeting =
        rk_channel_send(relay->fd, copy, NULL)
            ? rk_channel_receive(relay->fd, g_get_monotonic_time() + GREETING_PATIENCE_US, NULL)
            : NULL;
    return greeting ? g_steal_pointer(&relay) : NULL;
}

void rk_run_client_free(RkRunClient *relay)
{
    rk_close(&relay->fd);
    g_free(relay);
}

json_t *rk_run_client_await(RkRunClient *relay, RkConnection *asker, GError **error)
{
    for (;;) {
        g_autoptr(json_t) message =
            rk_channel_receive(relay->fd, g_get_monotonic_time() + relay->patience_us, error);
        if (!message) {
            g_prefix_error(error, "the `rankle run` that holds the job did not finish: ");
            return NULL;
        }
        if (!rk_message_is(message, "progress")) {
            return rk_message_propagate_error(message, error) ? NULL : g_steal_pointer(&message);
        }
        if (asker) {
            rk_connection_send_progress(asker);
        }
    }
}
