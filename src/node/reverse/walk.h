/* walk.h: a fork that runs from one checkpoint to the next, or from the last to the present. */
#pragma once

#include "node/reverse/history.h"

typedef struct {
    RkHistory *history;
    RkCheckpoint *from, *to; /* The second is NULL for the present. */
    RkCopy *fork;
    GArray *legs; /* What is left of the path. */
    uint64_t end_call;
    enum {
        RK_WALK_UNDER_WAY,
        RK_WALK_ARRIVED,
        RK_WALK_ASTRAY,
        RK_WALK_NO_FORK,
    } state;

    /* If set, a move ends before this system call, or at this processor time. */
    uint64_t pause_call;
    int64_t pause_cpu_ns;
    RkLandmark *counter; /* If set, it has the trampoline, and the end has only a breakpoint. */
} RkWalk;

RkWalk rk_walk_begin(RkHistory *history, RkCheckpoint *from);
void rk_walk_clear(RkWalk *walk);

/** Runs on by one step, or at most to the next of @traps, which may be NULL. */
RkRunResult rk_walk_move(RkWalk *walk, const RkTraps *traps, bool is_step);

/** Ends @walk by making its fork a checkpoint. */
RkCheckpoint *rk_walk_settle(RkWalk *walk);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkWalk, rk_walk_clear)
