/* fallback_state.h: the rank's RkFallback, which the agent reads from outside. */
#pragma once

#include "common/rank_interface/fallback.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

extern RkFallback rk_fallback;

/** Tests whether this process, or the parent that it shares its memory with, has the handlers. */
static inline bool rk_fallback_is_installed(void)
{
    return __atomic_load_n(&rk_fallback.header.installed_in, __ATOMIC_ACQUIRE) != 0;
}

/** The same, but false in a child of vfork(), which shares variables but not signal actions. */
bool rk_fallback_is_installed_here(void);

/**
 * Blocks all signals in the calling thread, and returns its former mask. Do this before calling the
 * agent back: a traced thread may take a fast timer's signals more slowly than they come.
 */
uint64_t rk_fallback_block_signals(void);

void rk_fallback_set_signal_mask(uint64_t mask);

#pragma GCC visibility pop
