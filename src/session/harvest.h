/* harvest.h: makes one report of the nodes' parts, and accounts for the ranks that none has. */
#pragma once

#include "agent/stacks_request.h"
#include "model/merger.h"
#include "session/fleet.h"

/** Starts as zeros, but for its first two fields. */
typedef struct {
    const RkFleet *fleet;
    GHashTable *placement; /* From RkNode to the RkRankSet known to be there. May be NULL. */
    RkMerger merger;
    GError *error; /* Of the first node that gave one. */
} RkHarvest;

GHashTable *rk_placement_new(void);

/** Notes that @node has the ranks in the text @ranks. */
void rk_placement_set(GHashTable *placement, RkNode *node, const char *ranks);

/** An RkTakeAnswer for "report" and "error", whose data is an RkHarvest. */
void rk_harvest_take(RkNode *node, json_t *answer, void *data);

/**
 * Returns the whole report on a job of at least @size ranks, of which @wanted (NULL for all) were
 * asked for. Ranks that neither a node nor a node's loss explains get the reason @absent.
 */
RkReport *rk_harvest_finish(RkHarvest *harvest, uint32_t size, const RkRankSet *wanted,
                            const char *absent, GError **error);

/** Returns "node[3,5] did not answer ..." for the lost nodes that never answered, or NULL. */
char *rk_fleet_describe_strangers(const RkFleet *fleet);
