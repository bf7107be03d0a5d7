#include "node/recovery/in_gdb/function_call.h"

#include "node/target/proc.h"

#include <elf.h>
#include <string.h>
#include <sys/uio.h>

static uint64_t locate(const RkTracedProcess *process, size_t index, size_t offset)
{
    return RK_AREA_ELEMENT(&process->area, calls, index) + offset;
}

static void store_word(const RkTracedProcess *process, uint64_t address, uint64_t word)
{
    rk_area_write(&process->area, address, &word, sizeof word);
}

void rk_function_call_save(RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    if (!process->area.address || !tracee->stop.is_for_signal || tracee->stop.call != RK_NONE) {
        return;
    }
    int index = 0;
    while (index < RK_MAX_CALLS && process->calls[index].tid) {
        index++;
    }
    g_autofree RkCallRecord *record = g_new0(RkCallRecord, 1);
    struct iovec xstate = {record->xstate, sizeof record->xstate};
    if (index == RK_MAX_CALLS ||
        !rk_ptrace(PTRACE_GETREGSET, tracee->tid, NT_X86_XSTATE, &xstate)) {
        return;
    }
    record->checkpoint = tracee->stop.checkpoint;
    record->xstate_bytes = xstate.iov_len;
    if (rk_area_write(&process->area, locate(process, index, 0), record,
                      offsetof(RkCallRecord, xstate) + xstate.iov_len)) {
        process->calls[index] = (RkTracedCall){tracee->tid};
        tracee->stop.call = index;
    }
}

bool rk_thread_has_shadow_stack(pid_t tid)
{
    g_autofree char *status = rk_proc_read(tid, "status", NULL);
    return status && strstr(status, "x86_Thread_features:\tshstk");
}

static void begin_call(RkGdbTracee *tracee, uint64_t stack_slot, uint64_t return_address)
{
    RkTracedProcess *process = tracee->process;
    rk_function_call_save(tracee);
    int index = tracee->stop.call;
    if (index == RK_NONE || rk_thread_has_shadow_stack(tracee->tid)) {
        return;
    }
    process->calls[index] = (RkTracedCall){tracee->tid, true, stack_slot, return_address};
    store_word(process, locate(process, index, offsetof(RkCallRecord, running_in)), tracee->tid);
    store_word(process, stack_slot, RK_AREA_ELEMENT(&process->area, call_returns, index));
}

void rk_function_call_take_resume(RkGdbTracee *tracee, const struct user_regs_struct *registers)
{
    RkTracedProcess *process = tracee->process;
    // gdb's return address lies in the part of the stack that it has taken for the call.
    uint64_t former_sp = tracee->stop.checkpoint.registers.rsp;
    uint64_t top =
        registers->rsp < former_sp ? rk_area_read_word(&process->area, registers->rsp) : 0;
    if (top > registers->rsp && top < former_sp) {
        begin_call(tracee, registers->rsp, top);
    }
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        RkTracedCall *call = &process->calls[i];
        if (call->tid == tracee->tid && (!call->is_running || registers->rsp > call->stack_slot)) {
            store_word(process, locate(process, i, offsetof(RkCallRecord, running_in)), 0);
            *call = (RkTracedCall){0};
        }
    }
}

// Returns the call whose int3 a thread at @pc has reached, or RK_NONE.
static int find_returned_call(const RkGdbTracee *tracee, uint64_t pc)
{
    const RkTracedProcess *process = tracee->process;
    uint64_t index = pc - (tracee->stop.code == SIGTRAP && tracee->stop.info.si_code == SI_KERNEL) -
                     RK_AREA_AT(&process->area, call_returns);
    return tracee->stop.code == SIGTRAP && index < RK_MAX_CALLS && process->calls[index].is_running
               ? (int)index
               : RK_NONE;
}

// gdb gives a call up at these signals, and the program never gets them.
static int find_failed_call(const RkGdbTracee *tracee)
{
    int number = tracee->stop.code, innermost = RK_NONE;
    if (number != SIGSEGV && number != SIGBUS && number != SIGILL && number != SIGFPE &&
        number != SIGABRT && number != SIGINT) {
        return RK_NONE;
    }
    const RkTracedCall *calls = tracee->process->calls;
    for (int i = 0; i < RK_MAX_CALLS; i++) {
        if (calls[i].tid == tracee->tid && calls[i].is_running &&
            (innermost == RK_NONE || calls[i].stack_slot < calls[innermost].stack_slot)) {
            innermost = i;
        }
    }
    return innermost;
}

bool rk_function_call_take_stop(RkGdbTracee *tracee)
{
    RkTraceeStop *stop = &tracee->stop;
    int index = find_returned_call(tracee, stop->checkpoint.registers.rip);
    stop->call = index != RK_NONE ? index : find_failed_call(tracee);
    if (stop->call == RK_NONE) {
        return false;
    }
    return rk_area_read(&tracee->process->area,
                        locate(tracee->process, stop->call, offsetof(RkCallRecord, checkpoint)),
                        &stop->checkpoint, sizeof stop->checkpoint);
}

void rk_function_call_show_return(const RkGdbTracee *tracee)
{
    const RkTracedProcess *process = tracee->process;
    struct user_regs_struct registers;
    int index = rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)
                    ? find_returned_call(tracee, registers.rip)
                    : RK_NONE;
    if (index != RK_NONE) {
        registers.rip += process->calls[index].return_address -
                         RK_AREA_ELEMENT(&process->area, call_returns, index);
        rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    }
}

bool rk_function_call_end_for_gdb(RkGdbTracee *tracee)
{
    const RkTracedProcess *process = tracee->process;
    const RkTraceeStop *stop = &tracee->stop;
    struct user_regs_struct registers;
    if (stop->call == RK_NONE || !process->calls[stop->call].is_running ||
        !rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers) ||
        (stop->has_new_registers &&
         registers.rip - process->calls[stop->call].return_address > 1)) {
        return false;
    }
    g_autofree RkCallRecord *record = g_new0(RkCallRecord, 1);
    if (!rk_area_read(&process->area, locate(process, stop->call, 0), record, sizeof *record)) {
        return false;
    }
    record->checkpoint.registers.orig_rax = -1; // An interrupted call has been wound back already.
    rk_ptrace(PTRACE_SETREGSET, tracee->tid, NT_X86_XSTATE,
              &(struct iovec){record->xstate, MIN(record->xstate_bytes, sizeof record->xstate)});
    return rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &record->checkpoint.registers);
}

void rk_function_call_show_stack(const RkTracedProcess *process, uint64_t address, uint8_t *bytes,
                                 size_t size)
{
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        const RkTracedCall *call = &process->calls[i];
        if (!call->is_running || call->stack_slot >= address + size ||
            call->stack_slot + sizeof(uint64_t) <= address ||
            rk_area_read_word(&process->area, call->stack_slot) !=
                RK_AREA_ELEMENT(&process->area, call_returns, i)) {
            continue;
        }
        for (size_t byte = 0; byte < sizeof(uint64_t); byte++) {
            if (call->stack_slot + byte - address < size) {
                bytes[call->stack_slot + byte - address] = call->return_address >> 8 * byte;
            }
        }
    }
}

bool rk_function_call_is_running(const RkTracedProcess *process)
{
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        if (process->calls[i].is_running) {
            return true;
        }
    }
    return false;
}
