/* budget.h: limits the time that the checker may spend on finding errors at their lines. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/** Allows a fixed time, and a share of the time since it was first used. */
typedef struct {
    int64_t start_us, percent;
    _Atomic int64_t opened_us, spent_us;
} RkHeapBudget;

/** Returns false, and takes nothing, if @budget is used up for now. */
bool rk_heap_budget_spend(RkHeapBudget *budget, int64_t cost_us);

#pragma GCC visibility pop
