/* stop_round.h: one round of rk_gdb_pool_settle(), for the files that judge a thread's stop in it.
 */
#pragma once

#include "node/gdb/gdb_pool.h"

typedef struct {
    RkGdbPool *pool;
    GArray *stops;       /* The ranks that have stopped, and have yet to be told of. */
    GPtrArray *unplaced; /* Those of their inferiors whose innermost frame is not the user's. */
    struct RkHits *hits;
} RkStopRound;

/**
 * Stops the rank, with @thread selected. Takes @reason and @remark, which come before and after the
 * place and may be NULL. With no @frame, the innermost of the user's own is looked for.
 */
void rk_stop_round_stop(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *frame,
                        char *reason, char *remark);

/** The same, in the frame that has been selected. */
void rk_stop_round_stop_here(RkStopRound *pass, RkInferior *inferior, int thread, char *reason,
                             char *remark);

/** Goes on after an @event that is of no concern to the user. */
void rk_stop_round_ignore(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event);

/** Returns the frame of @event if that is in the user's own code; else NULL. */
const json_t *rk_event_users_frame(const RkInferior *inferior, const json_t *event);
