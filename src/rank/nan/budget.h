/* budget.h: bounds what traps cost. Each takes microseconds, and once a program's numbers are NaNs
 * each of its comparisons traps too.
 *
 * The process has a number of traps to spend, and each thread earns more as it computes. A thread
 * that has none left rests with the exception masked, until a timer arms it again. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

void rk_budget_set(int64_t n_traps);

/** Pays for a trap. Returns false if the thread must rest; a SIGTRAP will then end the rest. */
bool rk_budget_spend(void);

/** Tests for that signal. It repeats, since the program may restore masks that it saved at rest. */
bool rk_budget_is_tick(const siginfo_t *info);

bool rk_budget_has_rested(void);

/** Call this as a thread ends. */
void rk_budget_close(void);

/** Call this in a forked child, which has none of its parent's timers. */
void rk_budget_reset(void);
