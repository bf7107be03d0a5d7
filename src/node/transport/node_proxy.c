#include "node/transport/node_proxy.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/net/local_socket.h"
#include "common/net/uplink.h"
#include "node/agent/run_client.h"
#include "node/transport/local_agent.h"

#include <signal.h>
#include <sys/socket.h>

#define DIAL_PATIENCE_US (8 * G_TIME_SPAN_SECOND)

enum {
    DETACH_PATIENCE_MS = 25000, // When we end, a scheduler kills the gdbs too.
};

typedef struct {
    const RkNodeProxyOptions *options;
    RkUplink *uplink;
    RkLocalAgent *agent;
    int listener; // For requests to the run that holds this host's ranks.
    int asker;    // Whose request is with the front end.
    bool asks_release;
    bool is_watching, has_answered; // An agent that does not watch ends after its last answer.
    bool is_done;
} Bridge;

const char *rk_host_id(void)
{
    g_autofree char *boot = NULL, *space = g_file_read_link("/proc/self/ns/pid", NULL);
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    return rk_text_intern_printf("%s %s", boot ? boot : g_get_host_name(), space ? space : "");
}

static void begin_watch(Bridge *bridge)
{
    // A scheduler signals every process of the job, and the agent has to describe the others' end.
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    g_autofree char *address = rk_run_client_address(bridge->agent->pid);
    bridge->listener = rk_local_listen(address, SOCK_STREAM, NULL);
    if (bridge->options->on_watching) {
        bridge->options->on_watching(bridge->options->data);
    }
}

static void take_from_front_end(Bridge *bridge, json_t *message)
{
    if (rk_message_is(message, "ping")) {
        rk_uplink_send(bridge->uplink, rk_message_new("pong"));
    } else if (rk_message_is(message, "bye")) {
        bridge->is_done = true;
    } else if (rk_message_is(message, "reply")) {
        json_t *answer = json_object_get(message, "answer");
        rk_channel_send(bridge->asker, json_incref(answer), NULL);
        if (!rk_message_is(answer, "progress")) {
            rk_close(&bridge->asker);
        }
    } else {
        if (json_object_get(message, "debugger")) {
            bridge->agent->patience_ms = DETACH_PATIENCE_MS;
        }
        bridge->has_answered = false;
        rk_channel_send(bridge->agent->fd, json_incref(message), NULL);
    }
}

static void take_from_agent(Bridge *bridge)
{
    json_t *message =
        rk_channel_receive(bridge->agent->fd, g_get_monotonic_time() + G_TIME_SPAN_MINUTE, NULL);
    if (rk_message_is(message, "watching")) {
        bridge->is_watching = true;
        begin_watch(bridge);
    }
    if (message) {
        bridge->has_answered = !rk_message_is(message, "progress");
        rk_uplink_send(bridge->uplink, message);
        return;
    }
    bridge->is_done = true;
    bool is_expected = bridge->has_answered && !bridge->is_watching;
    rk_uplink_send(bridge->uplink, rk_message_new(is_expected ? "finished" : "gone"));
}

static void take_from_asker(Bridge *bridge)
{
    json_t *request = rk_run_client_accept(bridge->listener, &bridge->asker);
    bridge->asks_release = rk_message_is(request, "release");
    if (request) {
        rk_uplink_send(bridge->uplink,
                       json_pack("{s:s, s:o}", "type", "control", "request", request));
    }
}

static void take_turn(Bridge *bridge)
{
    for (json_t *message; (message = rk_uplink_next(bridge->uplink)); json_decref(message)) {
        take_from_front_end(bridge, message);
    }
    bridge->is_done |= rk_uplink_is_closed(bridge->uplink);
    struct pollfd sources[2 + RK_UPLINK_N_FDS] = {
        {bridge->agent->fd, POLLIN}, {bridge->asker < 0 ? bridge->listener : -1, POLLIN}};
    rk_uplink_get_fds(bridge->uplink, &sources[2]);
    if (bridge->is_done || poll(sources, G_N_ELEMENTS(sources), -1) <= 0) {
        return;
    }
    if (sources[0].revents) {
        take_from_agent(bridge);
    } else if (sources[1].revents) {
        take_from_asker(bridge);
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
    rk_uplink_send(uplink, json_pack("{s:s, s:s, s:s*, s:s, s:s}", "type", "hello", "version",
                                     RK_VERSION, "name", rk_text_intern(options->name), "host",
                                     rk_text_intern(g_get_host_name()), "host_id", rk_host_id()));
    if (!g_str_equal(ticket->version, RK_VERSION)) {
        return rk_fail(error, RK_ERROR_USAGE, RK_VERSION_MISMATCH, RK_VERSION, ticket->version);
    }
    Bridge bridge = {options, uplink, agent, -1, -1};
    while (!bridge.is_done) {
        take_turn(&bridge);
    }
    g_clear_pointer(&agent, rk_local_agent_free);
    if (bridge.asks_release && bridge.asker >= 0) {
        rk_channel_send(bridge.asker, rk_message_new("done"), NULL);
    }
    rk_close(&bridge.listener);
    rk_close(&bridge.asker);
    return true;
}
