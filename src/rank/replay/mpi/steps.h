/* steps.h: what is done before and after an MPI call, alike in a recording and a replay. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/** What some functions need besides their roles. */
typedef struct RkSteps RkSteps;

const RkSteps *rk_steps_find(const RkMpiFunction *function);

/** Logs or checks what goes into @call. */
void rk_steps_enter(const RkSteps *steps, RkReplayCall *call);

/** Logs what has come out of @call, or gives that to the program. */
void rk_steps_leave(const RkSteps *steps, RkReplayCall *call);

/** Tests whether @function is a test or a probe, which may be called until it succeeds. */
static inline bool rk_function_is_poll(const RkMpiFunction *function)
{
    RkFamily family = function->row.family;
    return family == RK_FAMILY_TEST || family == RK_FAMILY_POLL_PROBE ||
           (family == RK_FAMILY_WIN_WAIT && function->flag);
}

#pragma GCC visibility pop
