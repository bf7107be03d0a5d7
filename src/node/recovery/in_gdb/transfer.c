#include "node/recovery/in_gdb/transfer.h"

#include "node/recovery/in_gdb/call_start.h"
#include "node/recovery/in_gdb/restart.h"
#include "node/target/detour.h"
#include "node/target/partial_transfer.h"
#include "node/target/proc.h"
#include "node/target/vdso.h"

void rk_transfer_take_stop(RkGdbTracee *tracee)
{
    struct user_regs_struct registers;
    if (!rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        return;
    }
    RkCallOrigin *origin = &tracee->stop.origin;
    RkSystemCall call;
    if (rk_detour_end(tracee->tid, &registers, origin)) {
        rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    } else if (rk_transfer_may_be_short(&registers) &&
               rk_system_call_from_kernel(&registers, &call)) {
        *origin = rk_call_start_find(&tracee->call_start, tracee->tid);
        origin->file = origin->file ? origin->file : rk_transfer_identify_file(&call, tracee->tid);
    }
}

void rk_transfer_take_resume(RkGdbTracee *tracee, int request, int number)
{
    RkTracedProcess *process = tracee->process;
    struct user_regs_struct registers;
    if (!tracee->stop.is_for_signal || (request != PTRACE_CONT && request != PTRACE_DETACH) ||
        !rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        return;
    }
    // The start is unknown if gdb has put the thread back into its call, as after calling a
    // function.
    int64_t started_us =
        tracee->stop.origin.started_us ? tracee->stop.origin.started_us : g_get_monotonic_time();
    RkTransfer transfer = {process->detour_code, {started_us, tracee->stop.origin.file}};
    // A signal with a handler cuts the transfer short without a debugger too.
    if (rk_transfer_may_be_short(&registers) &&
        !(number && rk_proc_status_mask(tracee->tid, "SigCgt") & RK_SIGNAL_BIT(number)) &&
        rk_transfer_continue(process->pid, &registers, &transfer)) {
        rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
        // A part of the timeout has passed, and no argument says so.
        if (transfer.since_us == started_us) {
            rk_restart_follow_detour(tracee, started_us);
        }
    }
    process->needs_detour_code |=
        request == PTRACE_DETACH && registers.rip - process->detour_code < RK_VDSO_SLOT_BYTES;
}

void rk_transfer_erase_code(const RkTracedProcess *process)
{
    if (!process->needs_detour_code) {
        rk_vdso_erase(process->area.memory, process->detour_code, rk_arch_detour_code);
    }
}
