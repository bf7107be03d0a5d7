/* signal_mask.h: keeps SIGFPE and SIGTRAP unblocked, and shows the program the mask that it set. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/** Returns which of the two the program believes that this thread has blocked. */
uint64_t rk_signal_mask_hidden(void);

/** Unblocks both in a thread that starts. @inherited is its creator's rk_signal_mask_hidden(). */
void rk_signal_mask_adopt(uint64_t inherited);

/**
 * If a process has sent this signal and the program has it blocked, makes it pending again and
 * returns true. The thread then really blocks it, and is not checked until it changes its mask.
 */
bool rk_signal_mask_defer(siginfo_t *info, ucontext_t *context);
