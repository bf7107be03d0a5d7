/* request.h: asks agents, and merges their replies. Any number of tasks may do so at once. */
#pragma once

#include "front_end/agents/agents.h"

/** Only the first three fields are required. */
typedef struct {
    const RkSchema *schema;
    const void *body;
    int64_t
        patience_us; /* An agent that sends nothing for this long counts as hung, and is lost. */
    RkMergeReply merge;
    void *result;

    const GPtrArray *nodes; /* The nodes to ask; NULL for all. */
    const RkRankSet *ranks; /* Is sent in the envelope. */
    GHashTable *placement;  /* With @ranks: only the nodes that have some of them are asked. */

    /* These two end the wait early, and then cancel the request on the nodes that still work. */
    int64_t deadline_us;
    bool is_cancellable;    /* With the task that waits. */
    GPtrArray *outstanding; /* Those nodes are added to this. */
} RkAgentRequest;

/**
 * Sends @request to those of its nodes that are connected and not lost, and merges their replies as
 * they arrive. Waits until each has sent its last reply or is lost.
 *
 * Returns: false if the deadline or a cancellation has ended the wait before that.
 */
bool rk_agents_request(RkAgents *agents, const RkAgentRequest *request);

/** Tests whether @node has some of the ranks that @request is for. */
bool rk_agent_request_concerns(const RkAgentRequest *request, const RkNode *node);

/** Asks one @node, and waits without regard to cancellation. Returns its last reply, unless that
 * is an error. */
RkMessage *rk_agents_call(RkAgents *agents, RkNode *node, const RkSchema *schema, const void *body,
                          int64_t patience_us, GError **error);

/** Returns an empty placement: a table from each RkNode to the RkRankSet known to be there. */
GHashTable *rk_node_ranks_new(void);

/** Notes in @placement that @node has @ranks, which may be NULL for none. */
void rk_node_ranks_set(GHashTable *placement, RkNode *node, const RkRankSet *ranks);
