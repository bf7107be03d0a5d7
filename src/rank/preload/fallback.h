/* fallback.h: the signal handlers of common/rank_interface/fallback.h. Until the agent has them
 * installed, none of this has any effect. The program is never shown them. */
#pragma once

#include "rank/preload/fallback_state.h"

#pragma GCC visibility push(hidden)

/** Call this once the C library has started. Returns whether the handlers can work with it. */
bool rk_fallback_prepare(void);

/** Turns an action that the kernel has for signal @number into the one that the program set. */
void rk_fallback_hide(int number, struct sigaction *action);

/**
 * Puts our handler in front of the action that the program has just set for signal @number. Call
 * rk_fallback_hide() on the old action first.
 */
void rk_fallback_cover(int number);

/** Installs the handlers. The install stub calls it, between any two instructions of a thread. */
void rk_fallback_install(ucontext_t *context);

/** Installs handlers for faults only, in a rank's child, so that the agent can see where it dies.
 */
void rk_fallback_watch_worker(void);

#pragma GCC visibility pop
