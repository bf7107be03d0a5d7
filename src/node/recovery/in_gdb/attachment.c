#include "node/recovery/in_gdb/attachment.h"

#include "node/recovery/handler.h"
#include "node/recovery/in_gdb/call_start.h"
#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/displaced_step.h"
#include "node/recovery/in_gdb/float_returns.h"
#include "node/recovery/in_gdb/function_call.h"
#include "node/recovery/in_gdb/patching.h"
#include "node/recovery/in_gdb/restart.h"
#include "node/recovery/in_gdb/transfer.h"
#include "node/recovery/repair.h"

// The agent gives up on a gdb that is silent for 5 s.
#define CALL_PATIENCE_US (3 * G_TIME_SPAN_SECOND)

enum {
    RETRY_US = 10000,
};

long rk_attachment_begin(RkTracees *tracees, pid_t tid)
{
    RkCallStart call_start = rk_call_start_look_back(tid);
    if (!rk_ptrace(PTRACE_ATTACH, tid, 0, NULL)) {
        return -1;
    }
    RkGdbTracee *tracee = rk_tracees_add(tracees, tid);
    if (!tracee) {
        return 0;
    }
    RkTracedProcess *process = tracee->process;
    // Take out the breakpoints that a killed gdb has left, or this gdb would take them for the
    // program's own code.
    if (!process->is_attached && process->area.address) {
        rk_handler_restore_code(process->area.memory, process->area.address);
    }
    tracee->call_start = call_start;
    tracee->phase = RK_TRACEE_ATTACHED;
    process->is_attached = true;
    return 0;
}

// Returns false if the area is still in use, so that the process must run on before it can be
// removed.
static bool remove_area(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    RkArea *area = &tracee->process->area;
    RkStopper stopper = rk_tracee_stopper(tracee);
    if (stop->code >> 8 == PTRACE_EVENT_VFORK || rk_area_has_running_call(area)) {
        return false;
    }
    // gdb has cleared the options of a forked child by now.
    rk_ptrace(PTRACE_SETOPTIONS, tracee->tid, 0, GINT_TO_POINTER(PTRACE_O_TRACESYSGOOD));
    rk_tracee_collect(tracee);
    if (stop->is_for_signal || rk_stopper_stop(&stopper, true)) {
        rk_area_remove(area, stopper);
        rk_tracee_collect(tracee);
        rk_ptrace(PTRACE_SETSIGINFO, tracee->tid, 0, &stop->info);
    }
    return true;
}

long rk_attachment_end(RkTracees *tracees, RkGdbTracee *tracee, int number)
{
    const RkTracedProcess *process = tracee->process;
    pid_t pid = process->pid;
    // gdb stops all threads before it detaches from the first.
    if (!process->shares_memory) {
        rk_float_returns_remove_all(process);
        rk_patching_remove_all(tracees, tracee->process);
    }
    if (rk_function_call_end_for_gdb(tracee)) {
        number = 0;
    }
    rk_checkpoint_release(tracee, PTRACE_DETACH, number);
    rk_displaced_step_forget(tracee);
    rk_restart_prepare(tracee);
    rk_transfer_take_resume(tracee, PTRACE_DETACH, number);
    rk_clear_debug_registers(tracee->tid);
    if (process->area.address && !rk_area_has_running_call(&process->area)) {
        rk_tracee_collect(tracee);
        rk_area_restore_mask(&process->area, tracee->tid);
    }
    // gdb detaches from the first thread last.
    if (tracee->tid == pid && !process->shares_memory) {
        rk_transfer_erase_code(process);
    }
    bool is_done = tracee->tid != pid || !process->area.address || process->shares_memory ||
                   remove_area(tracee);
    if (!rk_ptrace(PTRACE_DETACH, tracee->tid, 0, GINT_TO_POINTER(number))) {
        return -1;
    }
    rk_tracees_remove(tracees, tracee);
    // At the end of its input gdb detaches even in the middle of a call, and the agent may be dead.
    int64_t deadline_us = g_get_monotonic_time() + CALL_PATIENCE_US;
    while (!is_done && g_get_monotonic_time() < deadline_us) {
        g_usleep(RETRY_US);
        is_done = !rk_repair_has_handler(pid) || rk_repair(pid, true);
    }
    return 0;
}
