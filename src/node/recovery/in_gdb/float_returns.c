#include "node/recovery/in_gdb/float_returns.h"

#include "node/recovery/float_masks.h"
#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/function_call.h"
#include "node/recovery/in_gdb/saved_code.h"

enum {
    RET = 0xc3,
    // A function that only restores what it has saved, and is called this often, is left alone.
    MAX_NEEDLESS_TRAPS = 1000,
};

static RkFloatReturn *find(RkTracedProcess *process, uint64_t address)
{
    for (size_t i = 0; i < process->floats.n_returns; i++) {
        if (process->floats.returns[i].address == address) {
            return &process->floats.returns[i];
        }
    }
    return NULL;
}

void rk_float_returns_add(RkTracedProcess *process, uint64_t address)
{
    RkProcessFloats *floats = &process->floats;
    RkFloatReturn *entry = find(process, address);
    uint8_t byte = 0;
    if ((!entry && floats->n_returns == RK_MAX_FLOAT_RETURNS) ||
        !rk_area_read(&process->area, address, &byte, 1) || byte != RET ||
        rk_thread_has_shadow_stack(process->pid)) {
        return;
    }
    *(entry ? entry : &floats->returns[floats->n_returns++]) = (RkFloatReturn){address};
    rk_saved_code_add(process, address);
    rk_area_write(&process->area, address, &(uint8_t){RK_INT3}, 1);
}

// The entries stay, since a thread may have trapped already.
void rk_float_returns_remove_all(const RkTracedProcess *process)
{
    for (size_t i = 0; i < process->floats.n_returns; i++) {
        rk_saved_code_restore(process, process->floats.returns[i].address);
    }
}

static void count_trap(RkGdbTracee *tracee, RkFloatReturn *entry)
{
    struct user_fpregs_struct unit;
    bool is_needless = rk_ptrace(PTRACE_GETFPREGS, tracee->tid, 0, &unit) &&
                       rk_float_unmasked_for_sse(unit.mxcsr, unit.cwd);
    entry->n_needless = is_needless ? entry->n_needless + 1 : 0;
    if (entry->n_needless == MAX_NEEDLESS_TRAPS) {
        rk_saved_code_restore(tracee->process, entry->address);
    }
}

bool rk_float_returns_take_stop(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    RkTracedProcess *process = tracee->process;
    struct user_regs_struct registers;
    RkFloatReturn *entry = process->floats.n_returns > 0 && stop->code == SIGTRAP &&
                                   stop->info.si_code == SI_KERNEL &&
                                   rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)
                               ? find(process, registers.rip - 1)
                               : NULL;
    if (!entry) {
        return false;
    }
    count_trap(tracee, entry);
    registers.rip = rk_area_read_word(&process->area, registers.rsp);
    registers.rsp += sizeof(uint64_t);
    // Once the thread has moved, the handler would not know this signal if gdb died. So the signal
    // first names the state after the `ret` as its checkpoint.
    stop->info.si_code = TRAP_TRACE;
    if ((stop->is_for_signal = rk_checkpoint_read(tracee->tid, &stop->checkpoint))) {
        stop->checkpoint.registers = registers;
        rk_checkpoint_hold(tracee);
    }
    rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    return tracee->request != PTRACE_SINGLESTEP;
}
