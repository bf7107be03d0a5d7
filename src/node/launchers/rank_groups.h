/* rank_groups.h: sorts the processes that launchers made ranks into jobs. */
#pragma once

#include "common/base/rank_set.h"
#include "node/launchers/process_tree.h"

typedef struct {
    RkIdentity identity; /* Of the oldest rank. */
    RkProcess *launcher; /* The process that the user would name; may be NULL. */
    RkRankSet *ranks;
    GPtrArray *roots;  /* RkProcess: for each rank the one that the launcher started. */
    GPtrArray *strays; /* RkProcess: forked by a rank, and since adopted by another process. */
} RkRankGroup;

/**
 * Returns the RkRankGroups among @processes. A job whose every rank is itself the launcher of
 * another, as when srun starts torchrun, is left out for that inner one.
 */
GPtrArray *rk_rank_groups_find(const GPtrArray *processes);

/**
 * Returns the program among a rank's processes, @subtree. With a name in @program, it is NULL
 * unless one has that name.
 */
RkProcess *rk_choose_program(const GPtrArray *subtree, const char *program);

/** Returns the program of @group's oldest rank. */
const RkProcess *rk_rank_group_program(const RkRankGroup *group);

/** See rk_identity_job_key(). */
const char *rk_rank_group_key(const RkRankGroup *group);
