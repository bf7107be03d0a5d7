/* hits.h: decides which hits of breakpoints count: conditions, ignore counts and tracepoints. */
#pragma once

#include "node/control/breakpoints.h"

/** The conditions that one round of stops.h has sent to the debugger. They
 * are awaited together, so that many ranks' hits take no longer than one. */
typedef struct RkHits RkHits;

RkHits *rk_hits_new(void);

typedef enum {
    RK_HIT_TESTING, /* Its conditions have been sent. Pass the event again in the next round. */
    RK_HIT_PASSES,
    RK_HIT_STOPS,
} RkHitOutcome;

/** Counts the hits that @event stands for. If the rank is to stop, fills in the empty @stop. */
RkHitOutcome rk_hits_decide(RkHits *hits, RkInferior *inferior, int thread, RkStopEvent *event,
                            RkStop *stop);

/** The same for a "hit" @record of Python's hook. Returns whether the rank is to stop. */
bool rk_hits_take_python(RkInferior *inferior, int thread, const json_t *record, RkStop *stop);

/** Awaits the answers, and frees @hits. */
void rk_hits_finish(RkHits *hits);
