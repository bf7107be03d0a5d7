#include "node/recovery/in_gdb/waiting.h"

#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/displaced_step.h"
#include "node/recovery/in_gdb/float_returns.h"
#include "node/recovery/in_gdb/float_traps.h"
#include "node/recovery/in_gdb/loader_stop.h"
#include "node/recovery/in_gdb/restart.h"
#include "node/recovery/in_gdb/step_traps.h"
#include "node/recovery/in_gdb/trampoline_stop.h"
#include "node/recovery/in_gdb/transfer.h"
#include "node/recovery/in_gdb/vfork_turn.h"

#include <errno.h>
#include <sys/wait.h>

enum {
    MAX_HIDDEN_STOPS = 64, // In one call.
};

static void take_signal_stop(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    rk_transfer_take_stop(tracee);
    rk_restart_take_stop(tracee);
    stop->is_for_signal = rk_checkpoint_read(tracee->tid, &stop->checkpoint);
    if (stop->is_for_signal) {
        rk_checkpoint_take(tracee);
        rk_checkpoint_check_handler(tracee);
    }
    // libc starts a thread with all signals blocked, and then gives it its real mask.
    if (stop->is_for_signal && tracee->phase != RK_TRACEE_BORN) {
        rk_checkpoint_unblock_trap(tracee);
    }
}

// gdb sets breakpoints in the new program at once, so that needs its handler now.
static void take_exec(RkGdbTracee *tracee)
{
    RkStopper stopper = rk_tracee_stopper(tracee);
    rk_tracee_renew(tracee);
    // Under `catch syscall`, gdb counts on the stop at the end of execve().
    if (tracee->request != PTRACE_SYSCALL && rk_stopper_stop(&stopper, true)) {
        tracee->stop.is_replaced = true;
        take_signal_stop(tracee);
    }
    rk_stopper_finish(&stopper);
}

static void take_event(RkTracees *tracees, RkGdbTracee *tracee, int event)
{
    unsigned long tid = 0;
    rk_ptrace(PTRACE_GETEVENTMSG, tracee->tid, 0, &tid);
    if (event == PTRACE_EVENT_EXEC) {
        take_exec(tracee);
    } else if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK ||
               event == PTRACE_EVENT_VFORK) {
        const RkGdbTracee *child = rk_tracees_add(tracees, (pid_t)tid);
        if (child && child->process != tracee->process) {
            child->process->shares_memory = event != PTRACE_EVENT_FORK;
        }
    }
}

// Returns the code of the stop that the thread is in afterwards.
static int take_first_stop(const RkGdbTracee *tracee, int code)
{
    rk_ptrace(PTRACE_SETOPTIONS, tracee->tid, 0, GINT_TO_POINTER(PTRACE_O_TRACESYSGOOD));
    rk_clear_debug_registers(tracee->tid);
    // A process that was stopped already is in a group-stop, from which nothing can be injected.
    RkStopper stopper = rk_tracee_stopper(tracee);
    if (!rk_ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &(siginfo_t){0}) &&
        rk_stopper_stop(&stopper, true)) {
        code = SIGSTOP;
    }
    rk_stopper_finish(&stopper);
    return code;
}

// Returns false for a stop that our own changes have caused, and that gdb must not see.
static bool is_for_gdb(RkGdbTracee *tracee)
{
    if (rk_float_traps_end_step(tracee)) {
        rk_checkpoint_check_handler_unseen(tracee);
        return false;
    }
    return !rk_float_returns_take_stop(tracee) && rk_trampoline_stop_settle(tracee) &&
           rk_float_traps_take_signal(tracee);
}

// Returns false if gdb must not see the stop, and the thread has been resumed.
static bool take_stop(RkTracees *tracees, RkGdbTracee *tracee, int code)
{
    RkTraceeStop *stop = &tracee->stop;
    if (tracee->phase == RK_TRACEE_ATTACHED) {
        code = take_first_stop(tracee, code);
    }
    if (code == RK_STOP_SYSTEM_CALL) {
        rk_restart_take_syscall_stop(tracee);
        if (tracee->request != PTRACE_SYSCALL) {
            rk_restart_resume(tracee, 0);
            return false;
        }
    }
    *stop = (RkTraceeStop){code, .call = RK_NONE};
    bool has_info = rk_ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &stop->info);
    if (code >> 8) {
        take_event(tracees, tracee, code >> 8);
    } else if (has_info && code != RK_STOP_SYSTEM_CALL) {
        if (!is_for_gdb(tracee)) {
            *stop = (RkTraceeStop){.call = RK_NONE};
            rk_float_traps_prepare(tracee, 0);
            rk_restart_resume(tracee, 0);
            return false;
        }
        take_signal_stop(tracee);
        rk_step_traps_take_stop(tracee);
    }
    tracee->phase = RK_TRACEE_KNOWN;
    if (rk_loader_stop_pass(tracees->loader_link, tracee)) {
        return false;
    }
    rk_loader_stop_unmute(tracee->process);
    rk_float_traps_take_stop(tracee);
    // A signal of the program's stays uncollected, so that it is not lost if gdb dies. gdb stops
    // threads by the other three, and does not pass them on.
    bool keeps_signal = stop->is_for_signal && !stop->is_replaced && code != SIGSTOP &&
                        code != SIGTRAP && code != SIGINT;
    if (!stop->is_held && !keeps_signal) {
        rk_tracee_collect(tracee);
    }
    return true;
}

static bool peek(idtype_t type, pid_t tid, int options, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return waitid(type, tid, info, options | WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Tests for a stop that gdb has been given already. A ptrace event is always new: any thread's exec
// is reported under the main thread's id, even if that thread was stopped.
static bool is_known_stop(const RkTracees *tracees, const siginfo_t *info)
{
    const RkGdbTracee *tracee = rk_tracees_find(tracees, info->si_pid);
    return tracee && tracee->stop.code && info->si_code == CLD_TRAPPED && info->si_status >> 8 == 0;
}

// gdb answers the signal with another round, in which the event comes up again.
static bool must_skip(RkTracees *tracees, const siginfo_t *info)
{
    return is_known_stop(tracees, info) ||
           (rk_vfork_turn_holds_back(tracees, info) && raise(SIGCHLD) == 0);
}

// waitid() for any child reports the same uncollected stop again and again, so each thread has to
// be asked by its id.
static void poll_each(RkTracees *tracees, siginfo_t *info)
{
    for (size_t left = tracees->threads->len; left > 0; left--) {
        tracees->next_to_poll = (tracees->next_to_poll + 1) % tracees->threads->len;
        RkGdbTracee *tracee = tracees->threads->pdata[tracees->next_to_poll];
        if (!peek(P_PID, tracee->tid, __WALL, info) && errno == ECHILD) {
            rk_tracees_remove(tracees, tracee); // It has called exec, and has its process's id now.
        } else if (info->si_pid && !must_skip(tracees, info)) {
            return;
        }
    }
    info->si_pid = 0;
}

pid_t rk_waiting_poll(RkTracees *tracees, pid_t tid, int options, int *status)
{
    *status = 0;
    size_t n_hidden = 0;
    if (tid <= 0) {
        rk_vfork_turn_update(tracees);
    }
    for (siginfo_t info; peek(tid > 0 ? P_PID : P_ALL, MAX(tid, 0), options, &info);) {
        if (tid > 0 && is_known_stop(tracees, &info)) {
            info.si_pid = 0;
        } else if (tid <= 0 && info.si_pid && must_skip(tracees, &info)) {
            poll_each(tracees, &info);
        }
        if (!info.si_pid) {
            rk_restart_tick(tracees);
            return 0;
        }
        RkGdbTracee *tracee =
            info.si_code == CLD_TRAPPED ? rk_tracees_add(tracees, info.si_pid) : NULL;
        if (!tracee) {
            return info.si_pid;
        }
        if (take_stop(tracees, tracee, info.si_status)) {
            *status = W_STOPCODE(tracee->stop.code);
            return info.si_pid;
        }
        // gdb must get to read its commands. It answers the signal by calling waitpid() again.
        if (++n_hidden == MAX_HIDDEN_STOPS && raise(SIGCHLD) == 0) {
            return 0;
        }
    }
    return -1;
}
