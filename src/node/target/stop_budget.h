/* stop_budget.h: how many ptrace stops a process can take before they slow it noticeably. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** All zeroes is a budget from which nothing has been spent. */
typedef struct {
    int64_t paid_at_us; /* When the budget will have recovered from the stops so far. */
    bool was_exceeded;
} RkStopBudget;

typedef enum {
    RK_COST_SIGNAL,
    RK_COST_THREAD, /* Its creator stops once, and the thread itself twice. */
} RkStopCost;

/**
 * Spends @cost at @now_us. Returns false if that exceeds the budget. A process that
 * @has_no_fallback gets a larger one, since a failure in its untraced threads has no stack.
 */
bool rk_stop_budget_spend(RkStopBudget *budget, RkStopCost cost, bool has_no_fallback,
                          int64_t now_us);
