/* hits.h: decides which hits of breakpoints count: conditions, ignore counts and tracepoints. */
#pragma once

#include "node/control/breakpoints.h"
#include "node/control/stop_round.h"

/** What one pass has asked gdb about hits. */
typedef struct RkHits RkHits;

RkHits *rk_hits_new(void);

/** Tests whether @event names a breakpoint, watchpoint or catchpoint. */
bool rk_event_is_hit(const json_t *event);

/**
 * Counts a hit of @use, which may be gone afterwards. Returns the reason to stop, or NULL. Sets
 * *@is_traced if its values are to be logged.
 */
char *rk_hits_count(RkInferior *inferior, RkBreakpointUse *use, bool is_out_of_scope,
                    bool *is_traced);

/** If conditions must be tested first, @event goes back to its thread until the next pass. */
void rk_hits_take(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event);

/** Awaits the answers, logs the tracepoints' values, and frees @pass's hits. */
void rk_hits_finish(RkStopRound *pass);
