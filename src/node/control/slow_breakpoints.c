#include "node/control/slow_breakpoints.h"

#include "common/base/scoped.h"
#include "node/backend/breakpoint_ops.h"
#include "node/control/pretests.h"

#define PERIOD_US G_TIME_SPAN_SECOND

enum {
    MIN_PERCENT = 30,
    MIN_PERIODS = 2, // One alone may have gone into reading symbols.
    MIN_TRAPS = 5,   // In a period.
    MINOR_SHARE = 4, // A breakpoint with this many times fewer traps than another is not named.
    PERCENT_STEP = 10,
};

// Of a debugger, when the current period began.
typedef struct {
    int64_t at_us, busy_us;
} Period;

static int64_t find_most_traps(const RkInstance *instance)
{
    int64_t most = 0;
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
            most = MAX(most, breakpoint->n_trapped);
        }
    }
    return most;
}

static void judge(const RkInferior *rank, RkRankBreakpoint *breakpoint, uint32_t percent,
                  int64_t most_traps)
{
    bool steps =
        rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind) && !breakpoint->is_disabled &&
        rank->backend->breakpoint->is_software_watchpoint(rank, breakpoint->backend_number);
    bool traps = breakpoint->n_trapped >= MAX(MIN_TRAPS, most_traps / MINOR_SHARE);
    breakpoint->n_trapped = 0;
    if (breakpoint->n_slow_periods == MIN_PERIODS) {
        return; // It has been reported.
    }
    bool is_slow = rank->state == RK_RUNNING && percent >= MIN_PERCENT && (steps || traps);
    breakpoint->n_slow_periods = is_slow ? breakpoint->n_slow_periods + 1 : 0;
    if (breakpoint->n_slow_periods == MIN_PERIODS) {
        RkSlowBreakpoint slow = {breakpoint->spec.number, breakpoint->spec.kind, percent, steps,
                                 breakpoint->path};
        rk_inferior_reply(rank, rank->pool->log, &rk_slow_breakpoint_schema, &slow);
    }
}

// A thread that traps stands still for as long as its debugger is busy, and the ranks of one
// debugger queue for it. So the debugger's share of the time is a lower bound of what they lose.
void rk_slow_breakpoints_check(const RkInstance *instance)
{
    static const RkInferiorPart part = {sizeof(Period)};
    if (instance->inferiors->len == 0 || instance->has_cores) {
        return;
    }
    const RkInferior *first = instance->inferiors->pdata[0];
    Period *period = rk_inferior_part(first, &part), before = *period;
    if (g_get_monotonic_time() < before.at_us + PERIOD_US) {
        return;
    }
    *period = (Period){g_get_monotonic_time(), instance->backend->breakpoint->read_busy_us(first)};
    int64_t percent = 100 * (period->busy_us - before.busy_us) / (period->at_us - before.at_us);
    percent = CLAMP(percent, 0, 99) / PERCENT_STEP * PERCENT_STEP;
    RK_FOREACH (RkInferior, inferior, instance->inferiors) {
        rk_pretests_end(inferior); // For their counts. They begin again at the next hit.
    }
    int64_t most_traps = find_most_traps(instance);
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        RK_FOREACH_VALUE (RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
            if (!rk_inferior_is_worker(inferior)) {
                judge(inferior, breakpoint, percent, most_traps);
            }
        }
    }
}
