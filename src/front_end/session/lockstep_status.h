/* lockstep_status.h: what ranks have done that were resumed to run to one of some breakpoints. */
#pragma once

#include "front_end/session/app.h"

/** The later, the more it says about a run. */
typedef enum {
    RK_STANCE_VISITING,
    RK_STANCE_FINISHED,
    RK_STANCE_RUNNING,
    RK_STANCE_FAILED,  /* It has ended with another status than 0. */
    RK_STANCE_CRASHED, /* Or has stopped for another reason. */
} RkStanceKind;

typedef struct {
    RkStanceKind kind;
    uint32_t breakpoint;  /* That it visits. */
    const RkAnswer *news; /* Of those ranks; it lasts until the application's next. May be NULL. */
    bool is_shared;       /* All the ranks that were asked about have it. */
    bool has_running;
} RkStance;

/** Returns the most telling stance among @ranks. @breakpoints has the numbers that count. */
RkStance rk_stance_find(const RkApp *app, const RkRankSet *ranks, const RkRankSet *breakpoints);

/** Returns words that complete "rank 3 ...". Interned. */
const char *rk_stance_describe(RkStance stance);
