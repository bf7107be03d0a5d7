#include "node/stacks/fault_log.h"

#include "node/symbols/unwind.h"
#include "node/target/tracer.h"

#include <string.h>

enum {
    MAX_HANDLER_FRAMES = 256,
};

static bool same_frame(const RkRegisters *a, const RkRegisters *b)
{
    return a->pc == b->pc && rk_registers_sp(a) == rk_registers_sp(b);
}

void rk_fault_log_add(RkFaultLog *log, const RkFault *fault)
{
    // A new fault at the same instruction replaces the old entry. A signal that was only raised
    // again, or could not be delivered, does not: it lacks the faulting address.
    for (RkFault *old = log->faults; old < log->faults + RK_FAULTS_KEPT; old++) {
        if (old->tid == fault->tid && same_frame(&old->registers, &fault->registers)) {
            if (fault->signal.si_code > 0 && fault->signal.si_code != SI_KERNEL) {
                *old = *fault;
            }
            return;
        }
    }
    memmove(log->faults, log->faults + 1, sizeof log->faults - sizeof *fault);
    log->faults[RK_FAULTS_KEPT - 1] = *fault;
}

bool rk_fault_log_is_empty(const RkFaultLog *log)
{
    return log->faults[RK_FAULTS_KEPT - 1].tid == 0;
}

const RkFault *rk_fault_log_find_active(const RkFaultLog *log, RkModuleCache *modules, pid_t pid,
                                        pid_t tid)
{
    struct user_regs_struct kernel;
    if (rk_fault_log_is_empty(log) || !rk_thread_read_registers(tid, &kernel)) {
        return NULL;
    }
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(pid);
    RkRegisters registers = rk_registers_from_kernel(&kernel);
    RkUnwinder unwinder = rk_unwinder_start(modules, snapshot, &registers);
    const RkFault *active = NULL;
    size_t depth = 0;
    do {
        for (const RkFault *fault = log->faults; fault < log->faults + RK_FAULTS_KEPT; fault++) {
            if (fault->tid == tid && same_frame(&fault->registers, &unwinder.frame.registers)) {
                active = fault;
            }
        }
    } while (++depth < MAX_HANDLER_FRAMES && rk_unwinder_step(&unwinder));
    return active;
}
