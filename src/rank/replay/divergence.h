/* divergence.h: stops a replay that cannot go on. The debugger shows the facts and the program's
 * line. None of these returns: if the user continues, the process stops again in the same place. */
#pragma once

#include "rank/replay/replay.h"

#pragma GCC visibility push(hidden)

/** See RkDivergenceKind for the members that each kind needs. Texts may be NULL. */
typedef struct {
    RkDivergenceKind kind;
    const char *call, *argument;
    int64_t actual, recorded;
    const char *actual_text, *recorded_text;
} RkDivergenceFacts;

_Noreturn void rk_diverge(RkDivergenceFacts facts);

/** Stops unless the @argument of @call is as it was recorded. */
static inline void rk_diverge_unless_equal(const char *call, const char *argument, int64_t actual,
                                           int64_t recorded)
{
    if (actual != recorded) {
        rk_diverge((RkDivergenceFacts){RK_DIVERGED_NUMBER, call, argument, actual, recorded});
    }
}

/** Stops at a call that cannot be replayed, for the reason @limit. */
static inline _Noreturn void rk_diverge_uncovered(const char *call, RkLimitKind limit)
{
    rk_diverge((RkDivergenceFacts){RK_DIVERGED_UNCOVERED, call, .recorded = limit});
}

/** Adds @kind to the limits that are offered as likely reasons. */
void rk_divergence_note_limit(RkLimitKind kind);

#pragma GCC visibility pop
