/* results.h: the faulty results that a thread has just made. They count once it is clear that the
 * compiler's code does not drop them (data_flow.h), which may take some single steps. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/** Examines the instruction that has trapped. */
void rk_results_add(const ucontext_t *context);

/** Call this after each single step. Returns true if another is needed. */
bool rk_results_follow(const ucontext_t *context);

/** Counts those that are still in doubt. */
void rk_results_settle(const ucontext_t *context);
