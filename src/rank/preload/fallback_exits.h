/* fallback_exits.h: calls the agent back when a thread that may be untraced is about to end the
 * process other than by a signal. See common/rank_interface/fallback.h. */
#pragma once

#pragma GCC visibility push(hidden)

/** Registers the exit handlers. Call it before main(), once the C library has started. */
void rk_fallback_prepare_exits(void);

/**
 * Has the agent trace the calling thread for the rest of its life, if the fallback is installed.
 * Only for a process that is certain to end, since it leaves most signals blocked.
 */
void rk_fallback_announce_death(void);

#pragma GCC visibility pop
