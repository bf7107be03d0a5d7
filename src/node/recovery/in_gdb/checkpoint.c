#include "node/recovery/in_gdb/checkpoint.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/displaced_step.h"
#include "node/recovery/in_gdb/function_call.h"
#include "node/recovery/in_gdb/saved_code.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <string.h>

// How often the SIGTRAP handler is checked. A check takes the thread through three more stops.
#define CHECK_US G_TIME_SPAN_SECOND
#define UNSEEN_CHECK_US (50 * G_TIME_SPAN_MILLISECOND)

enum {
    // The numbers of fields, as in proc(5).
    STAT_NAME = 2,
    STAT_CAUGHT_SIGNALS = 34,
    MAX_STAT_BYTES = 1024,
};

static void set_blocked_signals(RkGdbTracee *tracee, uint64_t signals)
{
    rk_ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof signals, &signals);
    tracee->stop.blocked_signals = signals;
}

// Returns the mark that names the checkpoint, or 0.
static int store_checkpoint(RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    if (tracee->stop.call != RK_NONE) {
        return RK_MARK_CALL + tracee->stop.call;
    }
    if (tracee->checkpoint_index == RK_NONE) {
        tracee->checkpoint_index =
            rk_claim_slot(process->checkpoint_users, RK_MAX_CHECKPOINTS, tracee->tid);
    }
    int index = tracee->checkpoint_index;
    return index != RK_NONE &&
                   rk_area_write(&process->area,
                                 RK_AREA_ELEMENT(&process->area, checkpoints, index),
                                 &tracee->stop.checkpoint, sizeof tracee->stop.checkpoint)
               ? RK_MARK_CHECKPOINT + index
               : 0;
}

static void hold(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    int mark = tracee->process->area.address ? store_checkpoint(tracee) : 0;
    if (!mark) {
        return;
    }
    if (!stop->is_held && (stop->code != SIGTRAP || stop->is_replaced)) {
        RkStopper stopper = rk_tracee_stopper(tracee);
        set_blocked_signals(tracee, stop->checkpoint.blocked_signals & ~RK_SIGNAL_BIT(SIGTRAP));
        if (!rk_stopper_send(&stopper, SIGTRAP, mark) ||
            !rk_stopper_run_to(&stopper, PTRACE_CONT, SIGTRAP)) {
            return;
        }
        rk_stopper_finish(&stopper);
    }
    siginfo_t marked = {.si_signo = SIGTRAP, .si_errno = mark, .si_code = SI_QUEUE};
    stop->is_held = stop->is_replaced = rk_ptrace(PTRACE_SETSIGINFO, tracee->tid, 0, &marked);
}

void rk_checkpoint_hold(RkGdbTracee *tracee)
{
    const RkTraceeStop *stop = &tracee->stop;
    if (stop->is_for_signal && (stop->is_held || stop->is_float_trap || stop->code == SIGTRAP ||
                                stop->code == SIGSTOP || stop->code == SIGINT)) {
        hold(tracee);
    }
}

void rk_checkpoint_take(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    struct user_regs_struct *registers = &stop->checkpoint.registers;
    stop->blocked_signals = stop->checkpoint.blocked_signals;
    bool was_displaced = rk_displaced_step_undo(tracee);
    if (!was_displaced && stop->code == SIGTRAP && stop->info.si_code == SI_KERNEL &&
        rk_saved_code_contains(tracee->process, registers->rip - 1)) {
        registers->rip--;
    }
    if (rk_function_call_take_stop(tracee)) {
        hold(tracee);
        rk_function_call_show_return(tracee);
    } else if (was_displaced || stop->code == SIGTRAP) {
        rk_checkpoint_hold(tracee);
    }
    rk_displaced_step_forget(tracee);
}

// This is asked at every trap, and the thread's stat costs a fraction of its status. It has only
// the first 31 signals.
static uint64_t read_caught_signals(const RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    if (process->stat_tid != tracee->tid) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", process->pid, tracee->tid);
        rk_close(&process->stat_file);
        process->stat_file = open(path, O_RDONLY | O_CLOEXEC);
        process->stat_tid = process->stat_file >= 0 ? tracee->tid : 0;
    }
    char text[MAX_STAT_BYTES] = {0};
    const char *field =
        pread(process->stat_file, text, sizeof text - 1, 0) > 0 ? strrchr(text, ')') : NULL;
    for (int number = STAT_NAME; field && number < STAT_CAUGHT_SIGNALS; number++) {
        field = strchr(field + 1, ' ');
    }
    return field ? strtoull(field, NULL, 10) : 0;
}

// Our handler can get lost: the kernel resets it if a trap comes while SIGTRAP is blocked, and
// Fortran's runtime installs one of its own.
static bool needs_check(const RkGdbTracee *tracee)
{
    const RkTracedProcess *process = tracee->process;
    const RkTraceeStop *stop = &tracee->stop;
    if (!process->checked_us) {
        return process->is_attached;
    }
    // A single step begins at another stop, and changes no action unless it makes a system call.
    bool is_trap = stop->code == SIGTRAP && stop->info.si_code != TRAP_TRACE;
    if (!process->area.address || (!is_trap && stop->code != SIGSTOP)) {
        return false;
    }
    // If gdb dies during a check, only the general registers are restored. So a thread that needs
    // more is checked only if the caught signals have changed.
    bool can_wait = stop->call != RK_NONE || stop->checkpoint.return_address;
    // A check holds up all of gdb's ranks, for long if they outnumber the cores. So it is not due
    // at the stops that every rank makes as it starts.
    bool is_routine = tracee->phase == RK_TRACEE_BORN ||
                      rk_loader_site_at(process->loader, stop->checkpoint.registers.rip);
    bool is_due = (!is_routine && g_get_monotonic_time() > process->checked_us + CHECK_US) ||
                  (process->floats.wanted && !process->floats.has_handler);
    return (!can_wait && is_due) || read_caught_signals(tracee) != process->caught_signals;
}

void rk_checkpoint_move(RkGdbTracee *tracee, uint64_t pc)
{
    tracee->stop.checkpoint.registers.rip = pc;
    if (tracee->stop.is_held) {
        store_checkpoint(tracee);
    }
}

bool rk_checkpoint_begin_injection(RkGdbTracee *tracee, RkInjection *injection)
{
    return rk_injection_begin(injection, rk_tracee_stopper(tracee), tracee->process->area.memory,
                              &tracee->stop.checkpoint);
}

void rk_checkpoint_end_injection(RkGdbTracee *tracee, RkInjection *injection)
{
    RkTraceeStop *stop = &tracee->stop;
    rk_injection_end(injection);
    bool needs_holding = stop->is_held || stop->code == SIGTRAP;
    stop->is_replaced = true;
    stop->is_held = false;
    if (needs_holding) {
        hold(tracee);
    }
}

static void install_handlers(RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    RkInjection injection;
    if (rk_checkpoint_begin_injection(tracee, &injection)) {
        bool is_new = !process->area.address;
        if (rk_area_install(&process->area, &injection) && is_new) {
            rk_saved_code_store(process);
        }
        if (process->floats.wanted || process->floats.borrowed) {
            rk_area_install_float_handler(&process->area, &injection);
            process->floats.has_handler = true;
        }
        rk_checkpoint_end_injection(tracee, &injection);
    }
    process->checked_us = g_get_monotonic_time();
    process->caught_signals = read_caught_signals(tracee);
}

void rk_checkpoint_check_handler(RkGdbTracee *tracee)
{
    if (needs_check(tracee)) {
        install_handlers(tracee);
    }
}

void rk_checkpoint_check_handler_unseen(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    if (g_get_monotonic_time() > tracee->process->checked_us + UNSEEN_CHECK_US &&
        (stop->is_for_signal = rk_checkpoint_read(tracee->tid, &stop->checkpoint))) {
        stop->blocked_signals = stop->checkpoint.blocked_signals;
        install_handlers(tracee);
        rk_checkpoint_release(tracee, PTRACE_CONT, 0);
    }
}

void rk_checkpoint_unblock_trap(RkGdbTracee *tracee)
{
    const RkArea *area = &tracee->process->area;
    uint64_t *signals = &tracee->stop.checkpoint.blocked_signals,
             open = *signals & ~RK_SIGNAL_BIT(SIGTRAP) &
                    ~(tracee->process->floats.wanted ? RK_SIGNAL_BIT(SIGFPE) : 0);
    if (open != *signals && area->address &&
        rk_area_note_mask(area, tracee->tid, open, *signals ^ open)) {
        *signals = open;
        set_blocked_signals(tracee, open);
    }
}

void rk_checkpoint_release(RkGdbTracee *tracee, int request, int number)
{
    RkTraceeStop *stop = &tracee->stop;
    if (!stop->is_for_signal) {
        return;
    }
    uint64_t blocked = stop->checkpoint.blocked_signals;
    struct user_regs_struct registers;
    if (rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        rk_function_call_take_resume(tracee, &registers);
        // After a SIGSTOP that came late, gdb steps again from the copy without writing a register.
        if (request == PTRACE_SINGLESTEP) {
            blocked |= rk_displaced_step_begin(tracee, &registers);
        }
    }
    if (blocked != stop->blocked_signals) {
        set_blocked_signals(tracee, blocked);
    }
    if (stop->is_replaced && number) {
        rk_tracee_collect(tracee);
        rk_ptrace(PTRACE_SETSIGINFO, tracee->tid, 0, &stop->info);
    }
}
