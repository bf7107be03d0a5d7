#include "node/control/workers.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_diagnosis.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/python_breakpoints.h"
#include "node/control/run_control.h"
#include "node/doctor/binary.h"
#include "node/gdb/libraries.h"
#include "node/target/proc.h"

enum {
    MAX_WORKERS = 32, // Of one rank at a time. gdb does work for each at every stop.
    MAX_GENERATIONS = 8,
    MAX_UNFOLLOWED = 5,
};

static RkInferior *find_live(const RkGdbPool *pool, pid_t pid)
{
    RkInferior *inferior = rk_gdb_pool_find(pool, pid);
    return inferior && inferior->state < RK_ENDED ? inferior : NULL;
}

RkInferior *rk_workers_find_parent(const RkGdbPool *pool, pid_t pid)
{
    RkProcStat stat = {.parent = pid};
    for (size_t i = 0;
         !find_live(pool, pid) && i < MAX_GENERATIONS && rk_proc_stat(stat.parent, &stat); i++) {
        const RkInferior *ancestor = find_live(pool, stat.parent);
        if (ancestor) {
            return ancestor->head;
        }
    }
    return NULL;
}

static bool wants_workers(const RkInferior *head)
{
    RK_FOREACH_VALUE (const RkBreakpointUse, use, head->breakpoints) {
        if (rk_text_matches(rk_mi_text(rk_breakpoint_describe(head, use), "kind"), "break catch")) {
            return head->state == RK_RUNNING || head->state == RK_STOPPED;
        }
    }
    return false;
}

static void note_unfollowed(RkInferior *head, const char *name)
{
    if (head->unfollowed->len < MAX_UNFOLLOWED && !g_ptr_array_find(head->unfollowed, name, NULL)) {
        g_ptr_array_add(head->unfollowed, (gpointer)name);
    }
}

RkInferior *rk_workers_adopt(RkInferior *head, pid_t pid)
{
    g_autofree char *program = rk_proc_read_link(pid, "exe"),
                    *own = rk_proc_read_link(head->pid, "exe");
    if (!program || !wants_workers(head)) {
        return NULL;
    }
    if (g_strcmp0(program, own) != 0) {
        // Shells and the system's tools are not what the user is after.
        if (!rk_program_is_systems(program)) {
            note_unfollowed(head, rk_text_intern(program));
        }
        return NULL;
    }
    if (head->instance->vendor) {
        note_unfollowed(head, rk_text_intern("any under a GPU's debugger"));
        return NULL;
    }
    if (head->workers->len == MAX_WORKERS) {
        note_unfollowed(head, rk_text_intern_printf("the workers past the first %d", MAX_WORKERS));
        return NULL;
    }
    return rk_gdb_pool_add_worker(head, pid);
}

static void find_children(RkInferior *head, pid_t parent)
{
    g_autoptr(GArray) children = rk_proc_list_children(parent);
    RK_FOREACH_VALUE (const pid_t, child, children) {
        pid_t pid = *child;
        // gdb has a child for a moment after its fork, and through a vfork.
        RkProcStat stat, own;
        const RkInferior *known = rk_gdb_pool_find(head->pool, pid);
        if (!rk_proc_stat(pid, &stat) || !rk_proc_stat(parent, &own) || stat.state == 'Z' ||
            (known && known->start_ticks == stat.start_ticks) || stat.has_no_program ||
            rk_proc_status_number(pid, "TracerPid") != 0) {
            continue;
        }
        RkInferior *worker = rk_workers_adopt(head, pid);
        if (worker && stat.first_stack == own.first_stack) {
            worker->python.hook = rk_gdb_pool_find(head->pool, parent)->python.hook;
        }
    }
}

void rk_workers_find_new(RkInferior *head)
{
    if (head != head->head || !wants_workers(head) || head->instance->has_cores) {
        return;
    }
    find_children(head, head->pid);
    for (size_t i = 0; i < head->workers->len; i++) {
        find_children(head, ((RkInferior *)head->workers->pdata[i])->pid);
    }
}

void rk_workers_welcome(RkInferior *worker)
{
    rk_inferior_catch(worker, &worker->catches_execs, "exec");
    rk_libraries_read_users(worker->pool, worker);
    rk_diagnose_after_load(worker, false);
    rk_python_send_orders(worker);
}

RkInferior *rk_workers_find_current(RkInferior *head)
{
    RkInferior *speaker = head;
    RK_FOREACH (RkInferior, worker, head->workers) {
        if (worker->state == RK_STOPPED ||
            (worker->state == RK_RUNNING && worker->motion && speaker->state != RK_STOPPED)) {
            speaker = worker;
        }
    }
    return speaker;
}

static bool has_the_word(const RkInferior *inferior)
{
    return inferior->state == RK_STOPPED ||
           (inferior->state == RK_RUNNING && inferior->motion && inferior->needs_resuming);
}

bool rk_workers_may_speak(const RkInferior *inferior)
{
    const RkInferior *head = inferior->head;
    RK_FOREACH (const RkInferior, worker, head->workers) {
        if (worker != inferior && has_the_word(worker)) {
            return false;
        }
    }
    return head == inferior || !has_the_word(head);
}

static void forget(RkInferior *worker)
{
    rk_corrected_locations_clear(worker);
    g_ptr_array_remove(worker->head->workers, worker);
    // gdb does not remove the current one.
    rk_inferior_type(worker->head, NULL, "remove-inferiors %d", worker->number);
}

void rk_workers_release(RkInferior *worker)
{
    g_autoptr(RkAnswers) refusals = rk_answers_new();
    rk_run_control_release(worker->pool, &(GPtrArray){(gpointer *)&worker, 1}, refusals);
    if (worker->state < RK_ENDED) {
        rk_inferior_change(worker, RK_LOST, "Not released");
    }
    forget(worker);
}

void rk_workers_tidy(RkInferior *head)
{
    for (size_t i = head->workers->len; i-- > 0;) {
        RkInferior *worker = head->workers->pdata[i];
        if (worker->state >= RK_ENDED) {
            forget(worker);
        } else if (head->state >= RK_ENDED && worker->state != RK_ATTACHING) {
            rk_workers_release(worker);
        }
    }
}
