/* fallback_stacks.h: the alternate signal stacks that the fallback handlers run on. */
#pragma once

#include "rank/preload/fallback_state.h"

#pragma GCC visibility push(hidden)

/**
 * Gives the calling thread a stack for signal handlers, so that an overflow of its own stack can be
 * caught, unless it has one. @context is that of a handler that is about to run, or NULL.
 */
void rk_fallback_add_stack(ucontext_t *context);

/** Does rk_fallback_add_stack() for a thread that has just started. */
void rk_fallback_start_thread(void);

/** Tests whether the thread's stack for handlers, @stack, is the one that we gave it. */
bool rk_fallback_owns_stack(const stack_t *stack);

/** Takes away the stack that we gave the calling thread. */
void rk_fallback_remove_stack(void);

#pragma GCC visibility pop
