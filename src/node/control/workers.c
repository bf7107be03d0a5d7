#include "node/control/workers.h"
#include "node/control/python_link.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/control/blind_spots.h"
#include "node/control/breakpoint_diagnosis.h"
#include "node/control/breakpoints.h"
#include "node/control/float_catch.h"
#include "node/control/python_orders.h"
#include "node/control/rank_breakpoints.h"
#include "node/control/stepping.h"
#include "node/control/user_libraries.h"
#include "node/target/proc.h"

enum {
    MAX_WORKERS = 32, // Of one rank at a time. gdb does work for each at every stop.
    MAX_GENERATIONS = 8,
    MAX_UNFOLLOWED = 5,
};

static RkInferior *find_live(const RkPool *pool, pid_t pid)
{
    RkInferior *inferior = rk_pool_find(pool, pid);
    return inferior && inferior->state < RK_ENDED ? inferior : NULL;
}

RkInferior *rk_workers_find_parent(const RkPool *pool, pid_t pid)
{
    RkProcStat stat = {.parent = pid};
    for (size_t i = 0;
         !find_live(pool, pid) && i < MAX_GENERATIONS && rk_proc_stat(stat.parent, &stat); i++) {
        const RkInferior *ancestor = find_live(pool, stat.parent);
        if (ancestor) {
            return ancestor->rank_process;
        }
    }
    return NULL;
}

static bool wants_workers(const RkInferior *rank)
{
    return (rank->state == RK_RUNNING || rank->state == RK_STOPPED) &&
           rk_breakpoints_concern_children(rank);
}

static void note_other_program(const RkInferior *rank, const char *path)
{
    GPtrArray *programs = rk_workers_unfollowed(rank)->programs;
    // Shells and the system's commands are not attached to.
    if (programs->len < MAX_UNFOLLOWED && !rk_path_is_system_program(path) &&
        !g_ptr_array_find_with_equal_func(programs, path, g_str_equal, NULL)) {
        g_ptr_array_add(programs, (gpointer)rk_text_intern(path));
    }
}

RkInferior *rk_workers_adopt_always(RkInferior *rank, pid_t pid)
{
    g_autofree char *program = rk_proc_read_link(pid, "exe"),
                    *own = rk_proc_read_link(rank->pid, "exe");
    if (!program || (rank->state != RK_RUNNING && rank->state != RK_STOPPED)) {
        return NULL;
    }
    if (g_strcmp0(program, own) != 0) {
        note_other_program(rank, program);
        return NULL;
    }
    if (!rank->backend->traits.follows_workers) {
        rk_workers_unfollowed(rank)->are_unsupported = true;
        rk_blind_spot_report(rank, RK_BLIND_SPOT_GPU_WORKER, NULL);
        return NULL;
    }
    if (rk_workers_list(rank)->len == MAX_WORKERS) {
        rk_workers_unfollowed(rank)->worker_limit = MAX_WORKERS;
        g_autofree char *limit = g_strdup_printf("%d", MAX_WORKERS);
        rk_blind_spot_report(rank, RK_BLIND_SPOT_SURPLUS_WORKER, limit);
        return NULL;
    }
    RkInferior *worker = rank->backend->run->add_worker(rank, pid);
    rk_workers_add(worker);
    return worker;
}

RkInferior *rk_workers_adopt(RkInferior *rank, pid_t pid)
{
    return wants_workers(rank) ? rk_workers_adopt_always(rank, pid) : NULL;
}

static void find_children(RkInferior *rank, const RkInferior *parent)
{
    g_autoptr(GArray) children = rk_proc_list_children(parent->pid);
    RK_FOREACH_VALUE (const pid_t, child, children) {
        pid_t pid = *child;
        // gdb traces a child itself for a moment after a fork, and throughout a vfork.
        RkProcStat stat, own;
        const RkInferior *known = rk_pool_find(rank->pool, pid);
        if (!rk_proc_stat(pid, &stat) || !rk_proc_stat(parent->pid, &own) || stat.state == 'Z' ||
            (known && known->start_ticks == stat.start_ticks) || stat.has_no_program ||
            rk_proc_status_number(pid, "TracerPid") != 0) {
            continue;
        }
        // A child that has not executed anything has its parent's hook, at the same address.
        RkInferior *worker = rk_workers_adopt(rank, pid);
        // In a job that was attached to, it may be older than the hook.
        if (worker && rank->is_launched && stat.first_stack == own.first_stack) {
            rk_python_state(worker)->hook = rk_python_state(parent)->hook;
        }
    }
}

static bool has_python_breakpoint(const RkInferior *rank)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(rank)) {
        if (rk_breakpoint_is_in_python(&breakpoint->spec)) {
            return true;
        }
    }
    return false;
}

void rk_workers_find_new(RkInferior *rank)
{
    if (rk_inferior_is_worker(rank) || !wants_workers(rank) || rank->instance->has_cores) {
        return;
    }
    find_children(rank, rank);
    // The list grows meanwhile, so that grandchildren are found too.
    const GPtrArray *workers = rk_workers_list(rank);
    for (size_t i = 0; i < workers->len; i++) {
        find_children(rank, workers->pdata[i]);
    }
    if (!rank->is_launched && workers->len > 0 && has_python_breakpoint(rank)) {
        rk_blind_spot_report(rank, RK_BLIND_SPOT_UNTRACED_WORKER, NULL);
    }
}

void rk_workers_prepare(RkInferior *worker)
{
    worker->backend->breakpoint->catch_event(worker, RK_CATCH_EXEC);
    rk_libraries_read_users(worker);
    rk_diagnose_after_load(worker, false);
    rk_python_send_orders(worker);
    rk_float_catch_share(worker);
}

RkInferior *rk_workers_find_current(RkInferior *rank)
{
    RkInferior *current = rank;
    RK_FOREACH (RkInferior, worker, rk_workers_list(rank)) {
        if (worker->state == RK_STOPPED ||
            (rk_stepping_has_step(worker) && current->state != RK_STOPPED)) {
            current = worker;
        }
    }
    return current;
}

static bool stands_for_rank(const RkInferior *inferior)
{
    return inferior->state == RK_STOPPED || rk_stepping_holds_others(inferior);
}

bool rk_workers_may_stop(const RkInferior *inferior)
{
    const RkInferior *rank = inferior->rank_process;
    RK_FOREACH (const RkInferior, worker, rk_workers_list(rank)) {
        if (worker != inferior && stands_for_rank(worker)) {
            return false;
        }
    }
    return rank == inferior || !stands_for_rank(rank);
}
