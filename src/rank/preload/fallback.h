/* fallback.h: the rank's end of common/rank_interface/fallback.h. Until the agent asks for the
 * fallback handlers, none of this has any effect. The program is never shown them, nor the stacks
 * that they run on. */
#pragma once

#include "common/rank_interface/fallback.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

extern RkFallback rk_fallback;

/** Offers the fallback to the agent. Call it once the C library has started. */
void rk_fallback_prepare(void);

/** Tests whether this process, or the parent that it shares its memory with, has the handlers. */
static inline bool rk_fallback_is_installed(void)
{
    return __atomic_load_n(&rk_fallback.header.installed_in, __ATOMIC_ACQUIRE) != 0;
}

/** Turns an action that the kernel has for signal @number into the one that the program set. */
void rk_fallback_hide(int number, struct sigaction *action);

/** Call it after the program has set the action for signal @number, and after hiding the old one.
 */
void rk_fallback_cover(int number);

/**
 * Gives the calling thread a stack for signal handlers, so that an overflow of its own stack can be
 * caught, unless it has one. @context is that of a handler that is about to run, or NULL.
 */
void rk_fallback_add_stack(ucontext_t *context);

/** The same for a thread that has just started, and so has none. */
void rk_fallback_start_thread(void);

/** Tests whether the thread's stack for handlers, @stack, is the one that we gave it. */
bool rk_fallback_owns_stack(const stack_t *stack);

/** Takes that stack away again. */
void rk_fallback_remove_stack(void);

/** Installs the handlers. The install stub calls it, between any two instructions of a thread. */
void rk_fallback_install(ucontext_t *context);

#pragma GCC visibility pop
