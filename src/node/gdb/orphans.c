#include "node/gdb/orphans.h"

#include "common/base/scoped.h"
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
        rk_gdb_inferior(inferior)->needs_repair = rk_gdb_inferior(inferior)->needs_repair &&
                                                  is_alive(inferior) &&
                                                  !rk_repair(inferior->pid, inferior->was_stopped);
        is_done &= !rk_gdb_inferior(inferior)->needs_repair;
    }
    return is_done;
}

static RkOrphanFate find_fate(const RkInferior *inferior)
{
    if (inferior->instance->has_cores) {
        return RK_FATE_CORE_FILE;
    }
    if (!is_alive(inferior)) {
        return RK_FATE_ENDED;
    }
    if (!rk_gdb_inferior(inferior)->has_handler) {
        return RK_FATE_REPAIRED_LATE;
    }
    return inferior->was_stopped ? RK_FATE_LEFT_STOPPED : RK_FATE_RUNS_ON;
}

void rk_orphans_take(RkInstance *instance, bool has_quit)
{
    g_autoptr(GPtrArray) orphans = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, instance->inferiors) {
        if (inferior->state < RK_ENDED) {
            g_ptr_array_add(orphans, inferior);
            rk_gdb_inferior(inferior)->needs_repair =
                !instance->has_cores && (!has_quit || rk_repair_has_handler(inferior->pid));
            rk_gdb_inferior(inferior)->has_handler |=
                inferior->state == RK_ATTACHING && rk_repair_has_handler(inferior->pid);
            if (rk_gdb_inferior(inferior)->needs_repair &&
                !rk_gdb_inferior(inferior)->has_handler && is_alive(inferior)) {
                rk_stale_breakpoints_remove(inferior->pid);
            }
            rk_inferior_abandon(inferior);
        }
    }
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (!repair(orphans) && g_get_monotonic_time() < deadline_us) {
        rk_sleep_until(g_get_monotonic_time() + RETRY_US);
    }
    const char *shortage = orphans->len ? rk_gdb_explain_end(rk_gdb_state(instance)->gdb) : NULL;
    RK_FOREACH (RkInferior, inferior, orphans) {
        rk_inferior_set_ended(inferior, &(RkEnd){RK_END_DEBUGGER_ENDED, .fate = find_fate(inferior),
                                                 .detail = (char *)shortage});
    }
}

void rk_orphans_retry(RkInstance *instance)
{
    repair(instance->inferiors);
}
