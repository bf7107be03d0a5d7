/* blocked_ranks.h: finds the running ranks that cannot go on, since they wait in MPI for stopped
 * ranks or for each other. */
#pragma once

#include "front_end/session/session.h"

/** How often to search, and for how long the ranks' states must not have changed before that. */
#define RK_BLOCKED_CHECK_US (400 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RkSelection *ranks; /* Those that are surely blocked. */
    RkAnswers *waits;   /* RkBlockedWait and RkDeadlock, sorted. Guesses are among them. */
    bool was_sampled;   /* The ranks' stacks were read for this. */
} RkBlockedRanks;

RkBlockedRanks rk_blocked_ranks_find(RkSession *session);
void rk_blocked_ranks_clear(RkBlockedRanks *blocked);

/** Tests whether all of @ranks that run are @blocked. */
bool rk_blocked_ranks_cover(const RkBlockedRanks *blocked, const RkSelection *ranks);

/** Adds the waits of @blocked to @answers, and remembers that the user has seen them. */
void rk_blocked_ranks_show(RkSession *session, const RkBlockedRanks *blocked, RkAnswers *answers);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkBlockedRanks, rk_blocked_ranks_clear)
