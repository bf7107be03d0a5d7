#include "node/transport/node_proxy.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/net/local_socket.h"
#include "common/net/uplink.h"
#include "common/protocol/connection_messages.h"
#include "common/protocol/watch_messages.h"
#include "node/agent/run_client.h"
#include "node/transport/local_agent.h"

#include <signal.h>
#include <sys/socket.h>

#define DIAL_PATIENCE_US (8 * G_TIME_SPAN_SECOND)

// For the gdbs to detach. Once the proxy has ended, a scheduler kills them too.
#define DETACH_PATIENCE_US (25 * G_TIME_SPAN_SECOND)

typedef struct {
    const RkNodeProxyOptions *options;
    RkUplink *uplink;
    RkLocalAgent *agent;
    bool is_watching, has_replied; // An agent that does not watch ends after its last reply.
    bool is_done;

    // Other invocations of Rankle on this host make requests of the run; see run_client.h.
    RkTask *acceptor;
    int listener;
    int client; // The one whose request is with the front end, or -1.
    bool client_asks_release;
    RkCondition client_served;
} Proxy;

const char *rk_host_id(void)
{
    g_autofree char *boot = NULL, *space = g_file_read_link("/proc/self/ns/pid", NULL);
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    return rk_text_intern_printf("%s %s", boot ? boot : g_get_host_name(), space ? space : "");
}

// A task. It passes on one request at a time.
static void accept_clients(void *data)
{
    Proxy *proxy = data;
    while (!rk_task_is_cancelled()) {
        GPollFD listener = {proxy->client < 0 ? proxy->listener : -1, G_IO_IN};
        rk_wait((RkWakeUp){&listener, 1, &proxy->client_served, true}, RK_NO_DEADLINE);
        RkMessage *message = listener.revents && !rk_task_is_cancelled()
                                 ? rk_run_client_accept(proxy->listener, &proxy->client)
                                 : NULL;
        if (message) {
            const RkRunRequest *request = rk_message_as(message, &rk_run_request_schema);
            proxy->client_asks_release = request->request.action == RK_JOB_RELEASE;
            rk_uplink_send(proxy->uplink, message);
        }
    }
}

static void begin_watch(Proxy *proxy)
{
    proxy->is_watching = true;
    // A scheduler signals every process of the job, and the agent has to describe the others' end.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    g_autofree char *address = rk_run_client_address(proxy->agent->pid);
    proxy->listener = rk_local_listen(address, SOCK_STREAM, NULL);
    proxy->acceptor = rk_task_start(accept_clients, proxy);
    if (proxy->options->on_watching) {
        proxy->options->on_watching(proxy->options->data);
    }
}

// A task.
static void read_agent(void *data)
{
    Proxy *proxy = data;
    int fd = proxy->agent->connection.fd;
    for (RkMessage *message; (message = rk_channel_receive(fd, RK_NO_DEADLINE, NULL));) {
        if (rk_message_has_type(message, &rk_watching_schema) && !proxy->is_watching) {
            begin_watch(proxy);
        }
        proxy->has_replied = message->role == RK_MESSAGE_REPLY;
        rk_uplink_send(proxy->uplink, message);
        rk_task_yield();
        if (rk_task_is_cancelled()) {
            break;
        }
    }
    if (!proxy->is_done) {
        proxy->is_done = true;
        RkAgentEnded end = {proxy->has_replied && !proxy->is_watching};
        end.shortage = end.is_expected ? NULL : rk_local_agent_explain_end(proxy->agent);
        rk_uplink_send(proxy->uplink, rk_connection_message_new(&rk_agent_ended_schema, &end));
    }
}

static void pass_to_client(Proxy *proxy, RkMessage *message)
{
    bool is_last = message->role == RK_MESSAGE_REPLY;
    rk_channel_send(proxy->client, message);
    if (is_last) {
        rk_close(&proxy->client);
        rk_condition_notify(&proxy->client_served);
    }
}

static void pass_to_agent(Proxy *proxy, RkMessage *message)
{
    const RkWatchRequest *watch = rk_message_as(message, &rk_watch_request_schema);
    if (watch && watch->debugger) {
        proxy->agent->patience_us = DETACH_PATIENCE_US;
    }
    proxy->has_replied = false;
    rk_connection_send(&proxy->agent->connection, message);
}

static void read_front_end(Proxy *proxy)
{
    while (!proxy->is_done) {
        g_autoptr(RkMessage) message = rk_uplink_next(proxy->uplink);
        if (!message && rk_uplink_is_closed(proxy->uplink)) {
            proxy->is_done = true;
        } else if (!message) {
            rk_uplink_wait(proxy->uplink, RK_NO_DEADLINE);
        } else if (rk_message_has_type(message, &rk_ping_schema)) {
            rk_uplink_send(proxy->uplink, rk_connection_message_new(&rk_pong_schema, NULL));
        } else if (message->role == RK_MESSAGE_PARTIAL || message->role == RK_MESSAGE_REPLY) {
            pass_to_client(proxy, g_steal_pointer(&message));
        } else if (!(proxy->is_done = rk_message_has_type(message, &rk_bye_schema))) {
            pass_to_agent(proxy, g_steal_pointer(&message));
        }
    }
}

bool rk_node_proxy_serve(const RkTicket *ticket, const RkNodeProxyOptions *options, GError **error)
{
    g_autoptr(RkLocalAgent) agent = rk_local_agent_start(error);
    g_autoptr(RkUplink) uplink =
        agent ? rk_uplink_dial(ticket, g_get_monotonic_time() + DIAL_PATIENCE_US, error) : NULL;
    if (!uplink) {
        return false;
    }
    RkHello hello = {RK_VERSION, rk_text_intern(options->name), rk_text_intern(g_get_host_name()),
                     rk_host_id()};
    rk_uplink_send(uplink, rk_connection_message_new(&rk_hello_schema, &hello));
    if (!g_str_equal(ticket->version, RK_VERSION)) {
        return rk_fail(error, RK_ERROR_USAGE, RK_VERSION_MISMATCH, RK_VERSION, ticket->version);
    }
    Proxy proxy = {options, uplink, agent, .listener = -1, .client = -1};
    RkTask *agent_reader = rk_task_start(read_agent, &proxy);
    read_front_end(&proxy);
    rk_task_stop(agent_reader);
    rk_task_stop(proxy.acceptor);
    g_clear_pointer(&agent, rk_local_agent_free);
    // The front end has released the job by ending all agents, and so cannot reply itself.
    if (proxy.client_asks_release && proxy.client >= 0) {
        pass_to_client(&proxy, rk_message_address(rk_message_pack(&rk_done_schema, NULL),
                                                  RK_MESSAGE_REPLY, 0));
    }
    rk_close(&proxy.listener);
    rk_close(&proxy.client);
    return true;
}
