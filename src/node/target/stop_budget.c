#include "node/target/stop_budget.h"

#include <glib.h>

// A signal delays a traced process by up to 50 us, and a thread by twice that. These periods let
// that be 1% of its time: 200 signals or 100 threads a second.
static const int64_t periods_us[] = {[RK_COST_SIGNAL] = 5000, [RK_COST_THREAD] = 10000};

enum {
    NO_FALLBACK_FACTOR = 4,
};

// How large a burst of stops is allowed. A process that has exceeded its budget gets less, since it
// is likely to do so again each time that it is traced anew.
#define FIRST_CREDIT_US G_TIME_SPAN_SECOND
#define LATER_CREDIT_US (G_TIME_SPAN_SECOND / 4)

bool rk_stop_budget_spend(RkStopBudget *budget, RkStopCost cost, bool has_no_fallback,
                          int64_t now_us)
{
    int64_t period_us = periods_us[cost] / (has_no_fallback ? NO_FALLBACK_FACTOR : 1);
    int64_t paid_at_us = MAX(budget->paid_at_us, now_us) + period_us;
    if (paid_at_us <= now_us + (budget->was_exceeded ? LATER_CREDIT_US : FIRST_CREDIT_US)) {
        budget->paid_at_us = paid_at_us;
        return true;
    }
    // Some credit is left, so that the next thread to stop is not detached for a single signal.
    *budget = (RkStopBudget){now_us + LATER_CREDIT_US * 3 / 4, true};
    return false;
}
