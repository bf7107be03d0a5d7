/* lockstep_status.h: how ranks have stopped after a comparison resumed them: at one of its
 * breakpoints, by exiting, or for another reason. */
#pragma once

#include "common/protocol/run_messages.h"
#include "front_end/session/app.h"

/** In rising order of severity. Ranks of several kinds are reported by the most severe. */
typedef enum {
    RK_LOCKSTEP_AT_PLACE, /* At one of the comparison's breakpoints. */
    RK_LOCKSTEP_ENDED,    /* With the status 0, or with one that is unknown. */
    RK_LOCKSTEP_RUNNING,
    RK_LOCKSTEP_FAILED,  /* Exited with another status. */
    RK_LOCKSTEP_CRASHED, /* Or stopped for any other reason, or was lost. */
} RkLockstepStatusKind;

typedef struct {
    RkLockstepStatusKind kind;
    uint32_t breakpoint; /* With RK_LOCKSTEP_AT_PLACE. */
    int exit_status;     /* With RK_LOCKSTEP_FAILED. */
    bool is_end_unknown; /* With RK_LOCKSTEP_ENDED. gdb loses statuses when many ranks end at once.
                          */
    /* The state change that says so, or NULL. It lasts only until the session next waits. */
    const RkAnswer *change;
    bool is_shared; /* All the ranks that were asked about have this kind and breakpoint. */
    bool has_running;
} RkLockstepStatus;

/** Returns the status of the most severe kind among @ranks. @breakpoints are the comparison's. */
RkLockstepStatus rk_lockstep_status_find(const RkApp *app, const RkRankSet *ranks,
                                         const RkRankSet *breakpoints);

/** Returns the ranks of @app that have ended with a status that nobody has reported. */
RkRankSet *rk_app_find_unknown_ends(const RkApp *app);
