#include "node/gdb/orphans.h"

#include "common/base/scoped.h"
#include "node/control/python_link.h"
#include "node/gdb/stale_breakpoints.h"
#include "node/recovery/repair.h"
#include "node/target/proc.h"

// A thread needs the handler for microseconds, unless it is in a function that the user has called.
#define PATIENCE_US G_TIME_SPAN_SECOND

enum {
    RETRY_US = 2000,
};

static bool is_alive(const RkInferior *inferior)
{
    RkProcStat stat;
    return rk_proc_stat(inferior->pid, &stat) && stat.start_ticks == inferior->start_ticks &&
           (stat.state != 'Z' || stat.n_threads > 1);
}

// Returns whether all are repaired.
static bool repair(const GPtrArray *inferiors)
{
    bool is_done = true;
    RK_FOREACH (RkInferior, inferior, inferiors) {
        inferior->needs_repair = inferior->needs_repair && is_alive(inferior) &&
                                 !rk_repair(inferior->pid, inferior->was_stopped);
        is_done &= !inferior->needs_repair;
    }
    return is_done;
}

static const char *describe_fate(const RkInferior *inferior)
{
    if (inferior->instance->has_cores) {
        return "";
    }
    if (!is_alive(inferior)) {
        return " So has the rank.";
    }
    if (!inferior->has_handler) {
        return " The rank's breakpoints were taken out afterwards. It runs on by itself, unless it "
               "had met one by then.";
    }
    return inferior->was_stopped
               ? " The rank has no breakpoint left in it, and stays stopped, as it was found."
               : " The rank runs on by itself, with no breakpoint left in it.";
}

void rk_orphans_take(RkGdbInstance *instance, bool has_quit)
{
    g_autoptr(GPtrArray) orphans = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, instance->inferiors) {
        if (inferior->state < RK_ENDED) {
            g_ptr_array_add(orphans, inferior);
            inferior->needs_repair =
                !instance->has_cores && (!has_quit || rk_repair_has_handler(inferior->pid));
            inferior->has_handler |=
                inferior->state == RK_ATTACHING && rk_repair_has_handler(inferior->pid);
            if (inferior->needs_repair && !inferior->has_handler && is_alive(inferior)) {
                rk_stale_breakpoints_remove(inferior->pid);
            }
            rk_python_request(inferior, 0, (RkPythonRequest){"leave"});
        }
    }
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (!repair(orphans) && g_get_monotonic_time() < deadline_us) {
        g_usleep(RETRY_US);
    }
    RK_FOREACH (RkInferior, inferior, orphans) {
        rk_inferior_change(inferior, RK_LOST, "Its gdb has ended.%s", describe_fate(inferior));
    }
}

void rk_orphans_retry(RkGdbPool *pool)
{
    repair(pool->inferiors);
}
