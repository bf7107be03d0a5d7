#include "front_end/agents/agents.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "common/net/wire.h"
#include "common/protocol/connection_messages.h"
#include "node/launchers/child.h"
#include "node/transport/node_proxy.h"

#include <string.h>

#define PING_US G_TIME_SPAN_SECOND
#define STARTER_EXIT_PATIENCE_US G_TIME_SPAN_SECOND

enum {
    GREETING_ID = 0,    // The ids of other requests count from 1.
    MAX_IN_A_ROW = 256, // Messages that are taken from the hub before other tasks get a turn.
};

void rk_node_event_free(RkNodeEvent *event)
{
    rk_message_free(event->message);
    g_free(event);
}

bool rk_node_is_connected(const RkNode *node)
{
    return node->local || node->route;
}

bool rk_pending_request_drop(RkPendingRequest *pending, RkNode *node)
{
    bool was_awaited = g_hash_table_remove(pending->nodes, node);
    if (was_awaited) {
        node->n_awaiting--;
        rk_condition_notify(&pending->changed);
    }
    return was_awaited;
}

static void stop_awaiting(RkAgents *agents, RkNode *node)
{
    RK_FOREACH (RkPendingRequest, pending, agents->pending) {
        rk_pending_request_drop(pending, node);
    }
    rk_condition_notify(&agents->changed);
}

static bool send_to_proxy(RkAgents *agents, GBytes *route, const RkSchema *empty)
{
    g_autoptr(RkMessage) message = rk_connection_message_new(empty, NULL);
    g_autofree char *text = rk_wire_encode(message);
    return rk_hub_send(agents->hub, route, text);
}

// Never waits. This host's agent is ended by the task that reads it.
static void disconnect(RkAgents *agents, RkNode *node)
{
    if (node->route) {
        send_to_proxy(agents, node->route, &rk_bye_schema);
        g_hash_table_remove(agents->by_route, node->route);
    }
    g_clear_pointer(&node->route, g_bytes_unref);
    if (g_steal_pointer(&node->local)) {
        rk_task_cancel(agents->local_reader);
    }
    node->n_owed = 0;
    stop_awaiting(agents, node);
}

static void lose(RkAgents *agents, RkNode *node, RkNodeLoss loss, const char *reason)
{
    disconnect(agents, node);
    // The connection to a silent host breaks in the end. Its silence remains the cause.
    if (!node->loss) {
        node->loss = loss;
        node->reason = rk_text_intern(reason);
    }
}

// @shortage may be NULL.
static void lose_agent(RkAgents *agents, RkNode *node, const char *shortage)
{
    lose(agents, node, RK_LOSS_AGENT,
         rk_text_intern_printf("has lost its agent, which %s",
                               shortage ? shortage : "was killed or has crashed"));
}

static void note_agent_ended(RkAgents *agents, RkNode *node, RkAgentEnded end)
{
    if (end.is_expected && node->n_owed == 0) {
        disconnect(agents, node);
    } else {
        lose_agent(agents, node, end.shortage);
    }
}

void rk_node_mark_silent(RkNode *node, int64_t patience_us)
{
    g_autofree char *time = rk_duration_format(patience_us);
    node->loss = RK_LOSS_NODE;
    node->reason = rk_text_intern_printf("did not answer within %s", time);
}

RkNode *rk_agents_expect(RkAgents *agents, const char *name)
{
    name = rk_text_intern(name);
    RkNode *node = g_hash_table_lookup(agents->by_name, name);
    if (!node) {
        node = g_memdup2(&(RkNode){name}, sizeof *node);
        g_ptr_array_add(agents->nodes, node);
        g_hash_table_insert(agents->by_name, (gpointer)name, node);
    }
    return node;
}

// Waits only for this host's agent.
static void send_text(RkAgents *agents, RkNode *node, const char *text)
{
    bool is_sent = node->route
                       ? rk_hub_send(agents->hub, node->route, text)
                       : node->local && rk_connection_send_text(&node->local->connection, text);
    // This host's agent is given up by the task that reads it, which finds out why it has gone.
    if (!is_sent && node->route) {
        lose_agent(agents, node, NULL);
    }
}

void rk_agents_send(RkAgents *agents, RkNode *node, RkMessage *message)
{
    g_autofree char *text = rk_wire_encode(message);
    rk_message_free(message);
    send_text(agents, node, text);
}

static void ping(RkAgents *agents, RkNode *node)
{
    if (node->route && !send_to_proxy(agents, node->route, &rk_ping_schema)) {
        lose_agent(agents, node, NULL);
    }
}

// A starter that serves many hosts at once may not tell its agents their names.
static RkNode *find_sender(RkAgents *agents, const RkHello *hello)
{
    g_autofree char *short_host = g_strndup(hello->host, strcspn(hello->host, "."));
    const char *guesses[] = {hello->name, hello->host, short_host};
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
        RkNode *node = g_hash_table_lookup(agents->by_name, rk_text_intern(guesses[i]));
        if (node) {
            return node;
        }
    }
    return rk_agents_expect(agents, hello->host);
}

static void accept_agent(RkAgents *agents, GBytes *route, const RkHello *hello)
{
    RkNode *node = find_sender(agents, hello);
    RkNode *same_host = g_hash_table_lookup(agents->by_host_id, hello->host_id);
    if (same_host) {
        ping(agents, same_host); // Shows whether its agent is still there.
    }
    rk_condition_notify(&agents->changed);
    // One host has several names, and a starter that seemed stuck may get through after all.
    if (rk_node_is_connected(node) || (same_host && rk_node_is_connected(same_host))) {
        send_to_proxy(agents, route, &rk_bye_schema);
        if (!rk_node_is_connected(node)) {
            *node = (RkNode){node->name, hello->host, hello->host_id};
        }
        return;
    }
    *node = (RkNode){node->name, hello->host, hello->host_id, .route = g_bytes_ref(route)};
    g_hash_table_insert(agents->by_route, node->route, node);
    g_hash_table_insert(agents->by_host_id, (gpointer)hello->host_id, node);
    if (!g_str_equal(hello->version, RK_VERSION)) {
        lose(agents, node, RK_LOSS_NO_AGENT,
             rk_text_intern_printf("refuses: " RK_VERSION_MISMATCH, hello->version, RK_VERSION));
    } else if (agents->greeting) {
        node->n_owed++;
        rk_agents_send(
            agents, node,
            rk_message_address(rk_message_copy(agents->greeting), RK_MESSAGE_REQUEST, GREETING_ID));
    }
}

// The reply to a request that was cancelled, or was given up for the node's silence, is dropped.
static void merge_reply(RkAgents *agents, RkNode *node, RkMessage *reply)
{
    RK_FOREACH (RkPendingRequest, pending, agents->pending) {
        if (pending->id != reply->id || !g_hash_table_contains(pending->nodes, node)) {
            continue;
        }
        node->has_answered = true;
        if (reply->role == RK_MESSAGE_REPLY) {
            rk_pending_request_drop(pending, node);
        }
        if (pending->merge) {
            pending->merge(node, reply, pending->result);
        }
    }
}

static void take_last_reply(RkAgents *agents, RkNode *node, RkMessage *reply)
{
    node->n_owed--;
    if (node->loss || reply->id == GREETING_ID) {
        rk_condition_notify(&agents->changed);
    }
    node->loss = RK_LOSS_NONE;
    node->reason = NULL;
    g_autoptr(GError) error = NULL;
    if (reply->id == GREETING_ID && !rk_message_check(reply, &error)) {
        lose(agents, node, RK_LOSS_NO_AGENT,
             rk_text_intern_printf("has no agent: %s", error->message));
    }
    merge_reply(agents, node, reply);
}

// Takes @message.
static void take_message(RkAgents *agents, RkNode *node, RkMessage *message)
{
    node->heard_us = g_get_monotonic_time();
    if (!rk_message_has_type(message, &rk_pong_schema)) {
        node->worked_us = node->heard_us;
    }
    if (message->role == RK_MESSAGE_EVENT || message->role == RK_MESSAGE_REQUEST) {
        RkNodeEvent event = {node, message};
        g_queue_push_tail(&agents->events, g_memdup2(&event, sizeof event));
        rk_condition_notify(&agents->changed);
        return;
    }
    const RkAgentEnded *end = rk_message_as(message, &rk_agent_ended_schema);
    if (end) {
        note_agent_ended(agents, node, *end);
    } else if (message->role == RK_MESSAGE_PARTIAL) {
        merge_reply(agents, node, message);
    } else if (message->role == RK_MESSAGE_REPLY && node->n_owed > 0) {
        take_last_reply(agents, node, message);
    }
    rk_message_free(message);
}

// Returns false if the hub has no message.
static bool take_from_hub(RkAgents *agents)
{
    g_autoptr(GBytes) route = NULL;
    g_autoptr(RkMessage) message = rk_hub_next(agents->hub, &route);
    RkNode *node = message ? g_hash_table_lookup(agents->by_route, route) : NULL;
    const RkHello *hello = rk_message_as(message, &rk_hello_schema);
    if (node) {
        take_message(agents, node, g_steal_pointer(&message));
    } else if (hello) {
        accept_agent(agents, route, hello);
    }
    return route != NULL;
}

// A task.
static void read_hub(void *data)
{
    RkAgents *agents = data;
    for (size_t count = 1; !rk_task_is_cancelled(); count++) {
        if (!take_from_hub(agents)) {
            rk_hub_wait(agents->hub);
        } else if (count % MAX_IN_A_ROW == 0) {
            rk_task_yield();
        }
    }
}

bool rk_agents_listen(RkAgents *agents, GError **error)
{
    if (!agents->hub) {
        rk_raise_file_limit();
        agents->hub = rk_hub_open(error);
        agents->hub_reader = agents->hub ? rk_task_start(read_hub, agents) : NULL;
    }
    return agents->hub != NULL;
}

// A task. It owns this host's agent, and ends that agent once the node is disconnected.
static void read_local_agent(void *data)
{
    RkAgents *agents = data;
    RkNode *node = agents->local_node;
    int fd = agents->local_agent->connection.fd;
    while (node->local) {
        rk_wait((RkWakeUp){&(GPollFD){fd, G_IO_IN | G_IO_HUP}, 1, .is_cancellable = true},
                RK_NO_DEADLINE);
        g_autoptr(RkMessage) message =
            node->local ? rk_channel_receive(fd, RK_NO_DEADLINE, NULL) : NULL;
        if (node->local && message) {
            take_message(agents, node, g_steal_pointer(&message));
        } else if (node->local) {
            RkAgentEnded end = {node->has_answered && !agents->greeting && node->n_owed == 0};
            end.shortage = end.is_expected ? NULL : rk_local_agent_explain_end(agents->local_agent);
            if (node->local) { // It may have been dismissed during that wait.
                note_agent_ended(agents, node, end);
            }
        }
    }
    rk_local_agent_free(g_steal_pointer(&agents->local_agent));
}

bool rk_agents_start_local(RkAgents *agents, GError **error)
{
    RkNode *node = agents->local_node = rk_agents_expect(agents, g_get_host_name());
    node->host = node->name;
    node->host_id = rk_host_id();
    g_hash_table_insert(agents->by_host_id, (gpointer)node->host_id, node);
    node->local = agents->local_agent = rk_local_agent_start(error);
    agents->local_reader = node->local ? rk_task_start(read_local_agent, agents) : NULL;
    return node->local != NULL;
}

// @absent_us is time in which this process was suspended or busy. It is not held against @node.
static void check_liveness(RkAgents *agents, RkNode *node, int64_t absent_us)
{
    int64_t now_us = g_get_monotonic_time();
    node->heard_us = MIN(node->heard_us + absent_us, now_us);
    node->worked_us = MIN(node->worked_us + absent_us, now_us);
    if (node->route && now_us - node->heard_us >= agents->silence_us) {
        rk_node_mark_silent(node, agents->silence_us);
        stop_awaiting(agents, node);
    } else if (now_us - node->worked_us >= node->patience_us) {
        lose(agents, node, RK_LOSS_AGENT,
             "has an agent that stopped answering, as it would on a hung file system");
    } else {
        ping(agents, node);
    }
}

// A task. While requests are pending, it checks every second on the nodes that they wait for.
static void monitor_nodes(void *data)
{
    RkAgents *agents = data;
    while (!rk_task_is_cancelled()) {
        if (agents->pending->len == 0) {
            rk_wait((RkWakeUp){.condition = &agents->pending_changed, .is_cancellable = true},
                    RK_NO_DEADLINE);
            continue;
        }
        int64_t check_at_us = g_get_monotonic_time() + PING_US;
        rk_wait((RkWakeUp){.is_cancellable = true}, check_at_us);
        int64_t late_us = MAX(g_get_monotonic_time() - check_at_us, 0);
        RK_FOREACH (RkNode, node, agents->nodes) {
            if (node->n_awaiting > 0) {
                check_liveness(agents, node, late_us);
            }
        }
    }
}

RkPendingRequest *rk_agents_begin_request(RkAgents *agents, RkMergeReply merge, void *result)
{
    // An agent that has ended after its last reply must be known to be gone, or it would seem lost.
    while (agents->hub && take_from_hub(agents)) {
    }
    RkPendingRequest *pending = g_new(RkPendingRequest, 1);
    *pending = (RkPendingRequest){++agents->last_id, merge, result, g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(agents->pending, pending);
    rk_condition_notify(&agents->pending_changed);
    return pending;
}

void rk_agents_send_request(RkAgents *agents, RkNode *node, RkPendingRequest *pending,
                            const char *text, int64_t patience_us)
{
    if (!g_hash_table_add(pending->nodes, node)) {
        return;
    }
    if (node->n_awaiting++ == 0) {
        node->heard_us = node->worked_us = g_get_monotonic_time();
        node->patience_us = 0;
    }
    node->patience_us = MAX(node->patience_us, patience_us);
    node->n_owed++;
    send_text(agents, node, text);
}

void rk_agents_end_request(RkAgents *agents, RkPendingRequest *pending)
{
    g_ptr_array_remove(agents->pending, pending);
    g_hash_table_unref(pending->nodes);
    g_free(pending);
    rk_condition_notify(&agents->pending_changed);
}

RkAgents *rk_agents_new(RkProgress progress)
{
    RkAgents *agents = g_new(RkAgents, 1);
    *agents = (RkAgents){
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .starters = g_ptr_array_new_with_free_func((GDestroyNotify)rk_child_free),
        .progress = progress,
        .silence_us = RK_SILENCE_US,
        .by_route = g_hash_table_new(g_bytes_hash, g_bytes_equal),
        .by_name = g_hash_table_new(NULL, NULL),
        .by_host_id = g_hash_table_new(NULL, NULL),
        .pending = g_ptr_array_new(),
        .monitor = rk_task_start(monitor_nodes, agents),
    };
    return agents;
}

void rk_agents_dismiss_remote(RkAgents *agents, RkNode *node)
{
    if (node->route) {
        disconnect(agents, node);
    }
}

void rk_agents_dismiss(RkAgents *agents)
{
    rk_task_stop(g_steal_pointer(&agents->hub_reader));
    bool is_whole = true;
    RK_FOREACH (RkNode, node, agents->nodes) {
        is_whole &= !node->loss;
        disconnect(agents, node);
    }
    RkHub *hub = g_steal_pointer(&agents->hub);
    rk_task_join(g_steal_pointer(&agents->local_reader));
    g_clear_pointer(&hub, rk_hub_free);
    // A starter that ends by itself leaves no cancelled step in the scheduler's records.
    int64_t deadline_us = g_get_monotonic_time() + (is_whole ? STARTER_EXIT_PATIENCE_US : 0);
    RK_FOREACH (RkChild, starter, agents->starters) {
        rk_child_await(starter, deadline_us);
    }
    g_ptr_array_set_size(agents->starters, 0);
}

void rk_agents_free(RkAgents *agents)
{
    rk_agents_dismiss(agents);
    while (agents->pending->len > 0) {
        rk_condition_wait(&agents->pending_changed, RK_NO_DEADLINE);
    }
    rk_task_stop(agents->monitor);
    rk_condition_notify(&agents->changed);
    g_ptr_array_unref(agents->nodes);
    g_ptr_array_unref(agents->starters);
    g_ptr_array_unref(agents->pending);
    g_queue_clear_full(&agents->events, (GDestroyNotify)rk_node_event_free);
    rk_message_free(agents->greeting);
    g_hash_table_unref(agents->by_route);
    g_hash_table_unref(agents->by_name);
    g_hash_table_unref(agents->by_host_id);
    g_free(agents);
}
