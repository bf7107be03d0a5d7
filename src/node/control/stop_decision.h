/* stop_decision.h: what one thread's stop means for its rank. The files that judge a stop return
 * this, and stops.c acts on it. */
#pragma once

#include "common/protocol/run_messages.h"

/** All zeroes says that the rank goes on, and that its thread has been dealt with. */
typedef struct {
    bool stops;
    int thread; /* To select. */
    enum {
        RK_SHOW_USERS_FRAME,    /* The innermost of the user's own. */
        RK_SHOW_EVENT_FRAME,    /* The one that the event names. */
        RK_SHOW_SELECTED_FRAME, /* The one that has been selected already. */
    } frame;
    RkStop stop; /* Without its place. */
} RkStopDecision;

static inline void rk_stop_decision_clear(RkStopDecision *decision)
{
    rk_schema_clear(&rk_stop_schema, &decision->stop);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkStopDecision, rk_stop_decision_clear)
