/* callbacks.h: the program's functions that MPI calls: operators, error handlers, and those of
 * attributes and generalized requests. The log has each such call with its arguments, and a replay
 * makes it at the same point. */
#pragma once

#include "rank/preload/abi.h"
#include "rank/replay/mpi/function.h"

#pragma GCC visibility push(hidden)

/** Notes the program's @callback of @kind, which @function takes. Returns what to give MPI. */
RkWord rk_callback_wrap(const RkMpiFunction *function, const char *kind, RkWord callback);

/** Says that the thread is now in the real @function, or with NULL that it has returned. */
void rk_callbacks_expect(const RkMpiFunction *function);

/** Makes the calls that the log has next, which MPI made from @function. */
void rk_callbacks_replay(const RkMpiFunction *function);

/**
 * Tests whether an error handler has run since this was last asked. Newer MPICHs then return
 * MPI_SUCCESS, though the call has failed.
 */
bool rk_callbacks_take_error(void);

/** Returns how many callbacks have been logged. */
uint64_t rk_callbacks_count(void);

#pragma GCC visibility pop
