#include "node/recovery/repair.h"

#include "common/base/scoped.h"
#include "node/recovery/area.h"
#include "node/recovery/float_masks.h"
#include "node/recovery/handler.h"
#include "node/recovery/patches.h"
#include "node/target/interrupted_call.h"
#include "node/target/proc.h"
#include "node/target/vdso.h"

#include <sys/wait.h>

#define STOP_PATIENCE_US G_TIME_SPAN_SECOND

typedef struct {
    pid_t tid;
    int code; // Of its stop; 0 if it has not stopped.
} Thread;

typedef struct {
    pid_t pid;
    bool stays_stopped;
    bool may_share_memory; // With a parent that still has its area.
    RkArea area;
    uint64_t injected_code;
    GArray *threads;
    int64_t deadline_us;
    bool needs_handler, is_stopped_by_gdb, is_done;
} Repair;

static RkArea open_area(pid_t pid)
{
    RkProcStat stat;
    return rk_proc_stat(pid, &stat) ? rk_area_open(rk_proc_live_thread(pid, &stat)) : (RkArea){-1};
}

bool rk_repair_has_handler(pid_t pid)
{
    g_auto(RkArea) area = open_area(pid);
    return area.address != 0;
}

static bool is_live(pid_t tid)
{
    RkProcStat stat;
    return rk_proc_stat(tid, &stat) && stat.state != 'Z' && stat.state != 'X';
}

static bool is_seized(const Repair *repair, pid_t tid)
{
    RK_FOREACH_VALUE (const Thread, thread, repair->threads) {
        if (thread->tid == tid) {
            return true;
        }
    }
    return false;
}

static void restart_interrupted_call(struct user_regs_struct *registers)
{
    RkSystemCall call;
    if (rk_system_call_from_kernel(registers, &call) && rk_call_was_interrupted(&call)) {
        call.result = RK_RESULT_RESTART;
        rk_system_call_to_kernel(&call, registers);
    }
}

static bool is_in_displaced_step(const Repair *repair, pid_t tid)
{
    RkDisplacedStep steps[RK_MAX_DISPLACED_STEPS] = {0};
    if (repair->area.address) {
        rk_area_read(&repair->area, RK_AREA_AT(&repair->area, steps), steps, sizeof steps);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (steps[i].tid && steps[i].tid == rk_proc_inner_id(tid)) {
            return true;
        }
    }
    return false;
}

static void examine(Repair *repair, const Thread *thread)
{
    struct user_regs_struct registers;
    if (!rk_ptrace(PTRACE_GETREGS, thread->tid, 0, &registers)) {
        return;
    }
    rk_clear_debug_registers(thread->tid);
    if (repair->area.address) {
        rk_float_masks_restore(
            thread->tid,
            rk_area_read_word(&repair->area, RK_AREA_AT(&repair->area, borrowed_exceptions)));
    }
    restart_interrupted_call(&registers);
    uint64_t pending = rk_proc_status_mask(thread->tid, "SigPnd");
    bool has_trap = thread->code == SIGTRAP || pending & RK_SIGNAL_BIT(SIGTRAP),
         is_in_area =
             repair->area.address && registers.rip - repair->area.address < RK_AREA_CODE_BYTES,
         is_displaced = is_in_displaced_step(repair, thread->tid);
    // A displaced step must still end in a trap, for the handler to finish it. Detaching clears the
    // trap flag that gdb's single step has set, but not one that is written as a register.
    if (is_displaced && !has_trap && !is_in_area) {
        registers.eflags |= RK_TRAP_FLAG;
    }
    rk_ptrace(PTRACE_SETREGS, thread->tid, 0, &registers);
    repair->needs_handler |= has_trap || is_in_area || is_displaced ||
                             registers.rip - repair->injected_code < RK_VDSO_SLOT_BYTES;
    repair->is_stopped_by_gdb |=
        (thread->code & 0xff) == SIGSTOP || pending & RK_SIGNAL_BIT(SIGSTOP);
}

// Returns false if a thread could not be stopped. Threads may start others until they have stopped.
static bool stop_threads(Repair *repair)
{
    bool ok = true;
    size_t known;
    do {
        known = repair->threads->len;
        g_autoptr(GArray) tids = rk_proc_list_threads(repair->pid);
        RK_FOREACH_VALUE (const pid_t, tid, tids) {
            if (rk_ptrace(PTRACE_SEIZE, *tid, 0, GINT_TO_POINTER(PTRACE_O_TRACESYSGOOD))) {
                rk_ptrace(PTRACE_INTERRUPT, *tid, 0, NULL);
                g_array_append_vals(repair->threads, &(Thread){*tid}, 1);
            } else {
                ok &= is_seized(repair, *tid) || !is_live(*tid);
            }
        }
        for (size_t i = known; i < repair->threads->len; i++) {
            Thread *thread = &g_array_index(repair->threads, Thread, i);
            thread->code =
                rk_stopper_await(&(RkStopper){repair->pid, thread->tid, repair->deadline_us});
            examine(repair, thread);
            ok &= thread->code || !is_live(thread->tid);
        }
    } while (ok && repair->threads->len > known);
    return ok;
}

// Returns false if the process has to run on before its trampolines can go.
static bool remove_patches(const Repair *repair)
{
    const RkArea *area = &repair->area;
    g_autoptr(GArray) patches = rk_patches_load(area);
    g_autofree struct user_regs_struct *all = g_new0(struct user_regs_struct, repair->threads->len);
    bool is_in_use = false;
    for (size_t i = 0; i < repair->threads->len && patches->len > 0; i++) {
        rk_ptrace(PTRACE_GETREGS, g_array_index(repair->threads, Thread, i).tid, 0, &all[i]);
        g_autoptr(GArray) pcs = g_array_append_val(rk_stack_read_top(area, all[i].rsp), all[i].rip);
        // A relay goes with its patch, while a trampoline stays.
        RK_FOREACH_VALUE (const uint64_t, pc, pcs) {
            const RkPatch *patch = rk_patches_find_running(patches, *pc);
            if (patch && *pc == patch->relay && rk_patch_is_present(area, patch)) {
                return false;
            }
        }
        is_in_use |= rk_patches_find_running(patches, all[i].rip) != NULL;
    }
    RK_FOREACH_VALUE (const RkPatch, patch, patches) {
        rk_patch_restore_code(area, patch);
    }
    for (size_t i = 0; i < repair->threads->len && patches->len > 0 && !is_in_use; i++) {
        rk_patches_pin_if_needed(area, patches, all[i].rip, all[i].rsp);
    }
    return !is_in_use &&
           rk_area_write(area, RK_AREA_AT(area, n_patches), &(uint64_t){0}, sizeof(uint64_t));
}

static bool remove_area(Repair *repair)
{
    if (!repair->area.address) {
        rk_injection_erase(repair->area.memory, repair->injected_code);
        return true;
    }
    if (repair->may_share_memory || rk_area_has_running_call(&repair->area) ||
        !remove_patches(repair)) {
        return false;
    }
    RK_FOREACH_VALUE (const Thread, thread, repair->threads) {
        rk_area_restore_mask(&repair->area, thread->tid);
    }
    RK_FOREACH_VALUE (const Thread, thread, repair->threads) {
        if (thread->code >> 8 == PTRACE_EVENT_STOP) {
            return rk_area_remove(&repair->area,
                                  (RkStopper){repair->pid, thread->tid, repair->deadline_us});
        }
    }
    return false;
}

// Runs in a thread of its own. A tracee that has not stopped cannot be detached; only the end of
// the tracing thread frees it.
static gpointer trace(gpointer data)
{
    Repair *repair = data;
    bool has_all = stop_threads(repair);
    bool continues = repair->is_stopped_by_gdb && !repair->stays_stopped;
    if (continues) {
        kill(repair->pid, SIGCONT);
    }
    repair->is_done = has_all && !repair->needs_handler && remove_area(repair);
    RK_FOREACH_VALUE (const Thread, thread, repair->threads) {
        bool has_signal = thread->code < NSIG && !(continues && thread->code == SIGSTOP);
        if (thread->code) {
            rk_ptrace(PTRACE_DETACH, thread->tid, 0,
                      GINT_TO_POINTER(has_signal ? thread->code : 0));
        }
    }
    return NULL;
}

static bool repair_process(pid_t pid, bool stays_stopped, bool may_share_memory)
{
    RkProcStat stat;
    pid_t tid = rk_proc_stat(pid, &stat) ? rk_proc_live_thread(pid, &stat) : pid;
    // The kernel frees the tracees of a dead gdb a moment after it has closed its files.
    if (rk_proc_status_number(tid, "TracerPid") > 0) {
        return false;
    }
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(Thread));
    Repair repair = {pid,
                     stays_stopped,
                     may_share_memory,
                     rk_area_open(tid),
                     rk_vdso_find(tid, RK_VDSO_INJECTION),
                     threads,
                     g_get_monotonic_time() + STOP_PATIENCE_US};
    if (repair.area.address) {
        rk_handler_restore_code(repair.area.memory, repair.area.address);
    }
    GThread *tracer = g_thread_try_new("repair", trace, &repair, NULL);
    if (tracer) {
        g_thread_join(tracer);
    }
    rk_area_close(&repair.area);
    return repair.is_done;
}

// gdb may have died as it was leaving a child, with the handler gone and the child still stopped.
static bool is_fork_of(pid_t child, pid_t parent)
{
    RkProcStat stat, parents;
    return rk_proc_stat(child, &stat) && rk_proc_stat(parent, &parents) && stat.state != 'Z' &&
           stat.first_stack == parents.first_stack;
}

bool rk_repair(pid_t pid, bool stays_stopped)
{
    bool is_done = repair_process(pid, stays_stopped, false);
    g_autoptr(GArray) parents = g_array_new(false, false, sizeof pid);
    g_array_append_val(parents, pid);
    for (size_t i = 0; i < parents->len; i++) {
        pid_t parent = g_array_index(parents, pid_t, i);
        g_autoptr(GArray) children = rk_proc_list_children(parent);
        RK_FOREACH_VALUE (const pid_t, child, children) {
            if (rk_repair_has_handler(*child)) {
                is_done &= repair_process(*child, stays_stopped, !is_done);
                g_array_append_val(parents, *child);
            } else if (is_fork_of(*child, parent)) {
                repair_process(*child, stays_stopped, false);
            }
        }
    }
    return is_done;
}
