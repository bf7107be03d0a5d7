#include "node/recovery/in_gdb/transfer.h"

#include "common/rank_interface/fallback.h"
#include "node/recovery/vdso.h"
#include "node/target/partial_transfer.h"
#include "node/target/proc.h"

#include <string.h>

enum {
    SYSCALL_BYTES = 2,
};

// The stack pointer is at an RkTransferFrame. An error only ends the transfer.
__asm__(".pushsection .rodata\n"
        ".globl rk_transfer_code\n"
        ".hidden rk_transfer_code\n"
        "rk_transfer_code: syscall\n"
        "test %rax, %rax\n"
        "jns 1f\n"
        "xor %eax, %eax\n"
        "1: pop %rcx\n"
        "add %rcx, %rax\n"
        "pop %rdi\n"
        "pop %rsi\n"
        "pop %rdx\n"
        "mov 8(%rsp), %rcx\n"
        "pop %rsp\n"
        "jmp *%rcx\n"
        ".org rk_transfer_code + 64\n"
        ".popsection");
extern const uint8_t rk_transfer_code[RK_VDSO_SLOT_BYTES] __attribute__((visibility("hidden")));

void rk_transfer_take_stop(const RkGdbTracee *tracee)
{
    const RkTracedProcess *process = tracee->process;
    struct user_regs_struct registers;
    RkSystemCall call;
    RkTransferFrame frame;
    if (!rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers) ||
        registers.rip != process->transfer_code + SYSCALL_BYTES ||
        !rk_system_call_from_kernel(&registers, &call) ||
        !rk_area_read(&process->area, registers.rsp, &frame, sizeof frame)) {
        return;
    }
    call.result = MAX(call.result, 0) + (int64_t)frame.count;
    memcpy(call.arguments, frame.arguments, sizeof frame.arguments);
    rk_system_call_to_kernel(&call, &registers);
    rk_arch_jump(&registers, frame.pc, frame.sp);
    rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
}

void rk_transfer_take_resume(const RkGdbTracee *tracee, int request, int number)
{
    RkTracedProcess *process = tracee->process;
    struct user_regs_struct registers;
    if (!tracee->stop.is_for_signal || (request != PTRACE_CONT && request != PTRACE_DETACH) ||
        !rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers)) {
        return;
    }
    // A signal with a handler cuts the transfer short without a debugger too.
    if (rk_transfer_continue(process->pid, &registers, process->transfer_code + SYSCALL_BYTES) &&
        !(number && rk_proc_status_mask(tracee->tid, "SigCgt") & RK_SIGNAL_BIT(number)) &&
        rk_vdso_store(process->area.memory, process->transfer_code, rk_transfer_code)) {
        rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    }
    process->needs_transfer_code |= request == PTRACE_DETACH &&
                                    rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers) &&
                                    registers.rip - process->transfer_code < RK_VDSO_SLOT_BYTES;
}

void rk_transfer_erase_code(const RkTracedProcess *process)
{
    if (!process->needs_transfer_code) {
        rk_vdso_erase(process->area.memory, process->transfer_code, rk_transfer_code);
    }
}
