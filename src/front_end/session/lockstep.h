/* lockstep.h: runs two applications from visit to visit of some places, and compares values there.
 *
 * A rank goes on as soon as it has been compared with its like, since some places are visited by
 * only some ranks. With a layout, all ranks must have arrived. Strings are interned. */
#pragma once

#include "front_end/session/operands.h"

/** In each pair, the first is of the run that is examined. */
typedef struct {
    const char *at[2], *expression[2];
    RkLayout layout[2];
    uint32_t n_visits, n_failed, n_incomplete; /* The most by any rank. */
} RkAssertion;

typedef struct {
    RkApp *apps[2];
    GArray *assertions; /* RkAssertion */
    RkTolerance tolerance;
    bool goes_on;       /* After values have differed. */
    int64_t timeout_us; /* From one visit to the next; 0 for none. */
    /** If set, it is told once who has kept the others waiting for long; NULL is the launch line.
     */
    void (*tell_of_wait)(const RkApp *app, const RkRankSet *ranks);

    RkDifference difference; /* The first of the last rk_lockstep_run(). */
    RkLabels *omitted;       /* What has been left out since the runs began. */
    GPtrArray *notes;
    GPtrArray *teams;    /* RkTeam, with the visits so far. */
    const char *jobs[2]; /* Whose those are. */
} RkLockstep;

RkLockstep *rk_lockstep_new(void);
void rk_lockstep_free(RkLockstep *lockstep);

/** Runs both to their first difference, where it halts them; or to their ends. */
bool rk_lockstep_run(RkLockstep *lockstep, RkSession *session, GError **error);

/** Returns "at visit 7 of solve.c:88, u[13] is ...", or "the values were equal at 12 visits of
 * ...". */
const char *rk_lockstep_describe(const RkLockstep *lockstep);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLockstep, rk_lockstep_free)
