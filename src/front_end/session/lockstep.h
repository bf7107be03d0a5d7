/* lockstep.h: runs two applications from visit to visit of some places, and compares values there.
 *
 * A rank goes on as soon as it has been compared with the same rank of the other run, since some
 * places are visited by only some ranks. With a layout, all ranks must have arrived. */
#pragma once

#include "front_end/compare/assertion.h"
#include "front_end/session/operands.h"

typedef struct {
    RkApp *apps[2];      /* The run that is examined, and the other. */
    GArray *assertions;  /* RkAssertion */
    GStringChunk *texts; /* Holds the assertions' strings. */
    RkTolerance tolerance;
    bool goes_on;       /* After values have differed. */
    int64_t timeout_us; /* From one visit to the next; 0 for none. */
    /** If set, it is called once, when @ranks of @app, or with NULL its launch line, have kept the
     * comparison waiting for long. */
    void (*on_long_wait)(const RkApp *app, const RkRankSet *ranks);

    RkDifference difference; /* The first that the last rk_lockstep_run() has found. */
    bool is_doubtful;   /* That difference may only be how an optimiser has arranged the code. */
    GPtrArray *omitted; /* RkOmittedRanks, since the runs began. */
    GPtrArray *notes;   /* See comparison_notes.h. */
    GPtrArray *groups;  /* RkLockstepGroup, with the visits so far. */
    char *jobs[2];      /* The addresses of the jobs that those groups were formed for. */
} RkLockstep;

RkLockstep *rk_lockstep_new(void);
void rk_lockstep_free(RkLockstep *lockstep);

/** Adds @assertion, with copies of its strings. */
void rk_lockstep_add_assertion(RkLockstep *lockstep, RkAssertion assertion);

/** Forms new groups and forgets all visits, unless both applications are the same jobs as before.
 */
void rk_lockstep_prepare(RkLockstep *lockstep);

/**
 * Accounts for the ranks of @app that have ended with an unknown status. They make the result
 * incomplete, unless the launch line has exited with the status 0; then they get a note.
 */
void rk_lockstep_note_unknown_ends(RkLockstep *lockstep, const RkApp *app);

/** Returns the result so far, as a clause. */
char *rk_lockstep_describe(const RkLockstep *lockstep);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLockstep, rk_lockstep_free)
