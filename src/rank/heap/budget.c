#include "rank/heap/budget.h"

#include "rank/heap/system.h"

bool rk_heap_budget_spend(RkHeapBudget *budget, int64_t cost_us)
{
    int64_t now_us = rk_heap_time_us(CLOCK_MONOTONIC_COARSE);
    if (!budget->opened_us) {
        budget->opened_us = now_us;
    }
    int64_t earned_us = (now_us - budget->opened_us) * budget->percent / 100;
    bool can_pay = budget->spent_us < budget->start_us + earned_us;
    if (can_pay) {
        budget->spent_us += cost_us;
    }
    return can_pay;
}
