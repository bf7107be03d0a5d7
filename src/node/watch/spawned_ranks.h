/* spawned_ranks.h: follows the Python processes that have said that they may be ranks of
 * torch.distributed, and gives them to the process table once their ranks are known. Until then a
 * child is not traced, and stays its parent's. See launchers/family.h. */
#pragma once

#include "node/watch/process_table.h"
#include "node/watch/rank_links.h"

typedef struct RkSpawnedRanks RkSpawnedRanks;

RkSpawnedRanks *rk_spawned_ranks_new(RkProcessTable *table);
void rk_spawned_ranks_free(RkSpawnedRanks *spawned);

/** Takes note of an RK_LINK_MEMBER or RK_LINK_HELLO. Returns the caller, if it is such a rank. */
RkWatched *rk_spawned_ranks_take_call(RkSpawnedRanks *spawned, const RkLinkCall *call);

/** Looks now at the family of @pid, if it has one, since that process may be failing. */
void rk_spawned_ranks_review(RkSpawnedRanks *spawned, pid_t pid);

/** Looks at the processes whose ranks are still unknown, each at growing intervals. */
void rk_spawned_ranks_poll(RkSpawnedRanks *spawned);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSpawnedRanks, rk_spawned_ranks_free)
