/* report_gather.h: makes one report of the nodes' parts, and accounts for the ranks that none has.
 */
#pragma once

#include "common/model/merger.h"
#include "common/protocol/stacks_request.h"
#include "front_end/agents/request.h"

/** Starts as zeros, but for its first two fields. */
typedef struct {
    const RkAgents *agents;
    GHashTable *placement; /* See rk_node_ranks_new(). May be NULL. */
    RkMerger merger;
    GError *error; /* Of the first node that gave one. */
} RkReportGather;

/** An RkMergeReply for RkReportReply, whose result is an RkReportGather. */
void rk_report_gather_merge(RkNode *node, RkMessage *reply, void *data);

/**
 * Returns the whole report on a job of at least @size ranks, of which @wanted (NULL for all) were
 * asked for. Ranks that neither a node nor a node's loss explains get the reason @absent.
 */
RkReport *rk_report_gather_finish(RkReportGather *gather, uint32_t size, const RkRankSet *wanted,
                                  const char *absent, GError **error);

/** Returns "node[3,5] did not answer ..." for the lost nodes that never answered, or NULL. */
char *rk_agents_describe_unreached(const RkAgents *agents);
