#include "front_end/agents/request.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/net/wire.h"
#include "common/protocol/connection_messages.h"

#define PROGRESS_PERIOD_US G_TIME_SPAN_SECOND

GHashTable *rk_node_ranks_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_rank_set_free);
}

void rk_node_ranks_set(GHashTable *placement, RkNode *node, const RkRankSet *ranks)
{
    g_hash_table_insert(placement, node, ranks ? rk_rank_set_copy(ranks) : rk_rank_set_new());
}

bool rk_agent_request_concerns(const RkAgentRequest *request, const RkNode *node)
{
    if (!request->ranks || !request->placement) {
        return true;
    }
    const RkRankSet *placed = g_hash_table_lookup(request->placement, node);
    return placed && rk_rank_set_intersects(request->ranks, placed);
}

// Returns how many nodes were asked.
static uint32_t send_to_nodes(RkAgents *agents, const RkAgentRequest *request,
                              RkPendingRequest *pending)
{
    g_autoptr(RkMessage) message = rk_message_pack(request->schema, request->body);
    message->ranks = request->ranks ? rk_rank_set_copy(request->ranks) : NULL;
    g_autofree char *text =
        rk_wire_encode(rk_message_address(message, RK_MESSAGE_REQUEST, pending->id));
    uint32_t n_asked = 0;
    RK_FOREACH (RkNode, node, request->nodes ? request->nodes : agents->nodes) {
        if (rk_node_is_connected(node) && !node->loss && rk_agent_request_concerns(request, node)) {
            rk_agents_send_request(agents, node, pending, text, request->patience_us);
            n_asked++;
        }
    }
    return n_asked;
}

static void show_progress(const RkAgents *agents, uint32_t n_answered, uint32_t n_asked)
{
    if (agents->progress.show && n_asked > 0) {
        agents->progress.show(n_answered, n_asked, agents->progress.data);
    }
}

static void await_replies(const RkAgents *agents, const RkAgentRequest *request,
                          RkPendingRequest *pending, uint32_t n_asked)
{
    int64_t deadline_us = request->deadline_us ? request->deadline_us : RK_NO_DEADLINE;
    while (g_hash_table_size(pending->nodes) > 0 && g_get_monotonic_time() < deadline_us &&
           !(request->is_cancellable && rk_task_is_cancelled())) {
        show_progress(agents, n_asked - g_hash_table_size(pending->nodes), n_asked);
        rk_wait(
            (RkWakeUp){.condition = &pending->changed, .is_cancellable = request->is_cancellable},
            MIN(deadline_us, g_get_monotonic_time() + PROGRESS_PERIOD_US));
    }
    show_progress(agents, n_asked, n_asked);
}

// Cancels the request on the nodes that have not replied, and adds them to @outstanding. Returns
// true if all had replied.
static bool cancel_outstanding(RkAgents *agents, RkPendingRequest *pending, GPtrArray *outstanding)
{
    bool is_complete = g_hash_table_size(pending->nodes) == 0;
    for (size_t i = 0; g_hash_table_size(pending->nodes) > 0; i++) {
        RkNode *node = agents->nodes->pdata[i];
        if (rk_pending_request_drop(pending, node)) {
            if (outstanding) {
                g_ptr_array_add(outstanding, node);
            }
            rk_agents_send(agents, node,
                           rk_message_address(rk_message_pack(&rk_cancel_schema, NULL),
                                              RK_MESSAGE_CONNECTION, pending->id));
        }
    }
    return is_complete;
}

bool rk_agents_request(RkAgents *agents, const RkAgentRequest *request)
{
    RkPendingRequest *pending = rk_agents_begin_request(agents, request->merge, request->result);
    await_replies(agents, request, pending, send_to_nodes(agents, request, pending));
    bool is_complete = cancel_outstanding(agents, pending, request->outstanding);
    rk_agents_end_request(agents, pending);
    return is_complete;
}

static void keep_last_reply(RkNode *node G_GNUC_UNUSED, RkMessage *reply, void *kept)
{
    if (reply->role == RK_MESSAGE_REPLY) {
        *(RkMessage **)kept = rk_message_copy(reply);
    }
}

RkMessage *rk_agents_call(RkAgents *agents, RkNode *node, const RkSchema *schema, const void *body,
                          int64_t patience_us, GError **error)
{
    g_autoptr(RkMessage) reply = NULL;
    g_autoptr(GPtrArray) nodes = RK_LIST(node);
    rk_agents_request(agents,
                      &(RkAgentRequest){schema, body, patience_us, keep_last_reply, &reply, nodes});
    if (!reply) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "%s %s; the job is unharmed", node->name,
                    node->reason ? node->reason : "has no agent");
    }
    return reply && rk_message_check(reply, error) ? g_steal_pointer(&reply) : NULL;
}
