/* family.h: numbers the processes that one Python program, their starter, has started as ranks of
 * torch.distributed. No launcher's variables say which rank each is. */
#pragma once

#include "node/launchers/launcher.h"
#include "node/runtimes/rank_claim.h"

typedef struct {
    pid_t pid;
    RkRankClaim claim;
    bool is_rerun; /* Lightning has started it by running its starter's script again. */

    /* Set by rk_family_number(). */
    bool is_rank;
    uint32_t rank;
} RkRelative;

/** Adds to @relative what Lightning's variables say, if its @environment has others than its
 * parent's. */
void rk_relative_read_variables(RkRelative *relative, GBytes *environment, GBytes *parents);

/**
 * Decides which of @children (RkRelative, oldest first) are ranks, and whether their @starter is
 * one too. With @is_alone the starter has no peers, so that a child's index is its rank unless a
 * process group says otherwise.
 *
 * Returns: the job's size, or 0 if that is not known.
 */
uint32_t rk_family_number(RkRelative *starter, const GPtrArray *children, bool is_alone);

/** Returns the launcher that stands for all starters. */
const RkLauncher *rk_family_launcher(void);
