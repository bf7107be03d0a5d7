#include "node/recovery/injection.h"

#include "node/target/arch.h"
#include "node/target/vdso.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

enum {
    USER_CODE_SEGMENT = 0x33, // That of 64-bit code.

    // The kernel's results that ask for a restart.
    ERESTARTSYS = 512,
    ERESTART_RESTARTBLOCK = 516,
};

// What the instructions take from the stack. user_regs_struct ends as iretq expects.
typedef struct {
    uint64_t blocked_signals;
    struct user_regs_struct registers;
} Frame;

__asm__(
    ".pushsection .rodata\n"
    ".globl rk_injected_code\n"
    ".hidden rk_injected_code\n"
    "rk_injected_code: syscall\n"
    "mov $14, %eax\n" // rt_sigprocmask(SIG_SETMASK, &frame->blocked_signals, NULL, 8)
    "mov $2, %edi\n"
    "mov %rsp, %rsi\n"
    "xor %edx, %edx\n"
    "mov $8, %r10d\n"
    "syscall\n"
    ".irp register, rax, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi\n"
    "pop %\\register\n"
    ".endr\n"
    "add $8, %rsp\n" // orig_rax
    "iretq\n"
    ".org rk_injected_code + 64\n"
    ".popsection");
extern const uint8_t rk_injected_code[RK_VDSO_SLOT_BYTES] __attribute__((visibility("hidden")));

bool rk_checkpoint_read(pid_t tid, RkCheckpoint *checkpoint)
{
    *checkpoint = (RkCheckpoint){0};
    struct user_regs_struct *registers = &checkpoint->registers;
    if (!rk_ptrace(PTRACE_GETREGS, tid, 0, registers) ||
        !rk_ptrace(PTRACE_GETSIGMASK, tid, sizeof(uint64_t), &checkpoint->blocked_signals)) {
        return false;
    }
    // Rewind an interrupted call. The kernel would do that itself, but not when the thread resumes
    // from a checkpoint.
    RkSystemCall call;
    if (rk_system_call_from_kernel(registers, &call) && call.result <= -ERESTARTSYS &&
        call.result >= -ERESTART_RESTARTBLOCK) {
        registers->rax = call.number;
        registers->rip -= rk_arch.system_call_bytes;
    }
    return registers->cs == USER_CODE_SEGMENT;
}

void rk_injection_erase(int memory, uint64_t code)
{
    rk_vdso_erase(memory, code, rk_injected_code);
}

bool rk_injection_begin(RkInjection *injection, RkStopper stopper, int memory,
                        const RkCheckpoint *fallback)
{
    *injection = (RkInjection){stopper, memory, rk_vdso_find(stopper.tid, RK_VDSO_INJECTION)};
    if (!rk_ptrace(PTRACE_GETREGS, stopper.tid, 0, &injection->registers) ||
        !rk_ptrace(PTRACE_GETSIGMASK, stopper.tid, sizeof(uint64_t), &injection->blocked_signals)) {
        return false;
    }
    Frame frame = {fallback->blocked_signals, fallback->registers};
    uint64_t in_use = MIN(injection->registers.rsp, fallback->registers.rsp) - rk_arch.red_zone;
    injection->stack = (in_use - sizeof frame) / 16 * 16;
    return pwrite(memory, &frame, sizeof frame, (off_t)injection->stack) == sizeof frame &&
           rk_vdso_store(memory, injection->code, rk_injected_code);
}

int64_t rk_injection_call(RkInjection *injection, long number, const uint64_t arguments[6])
{
    RkStopper *stopper = &injection->stopper;
    struct user_regs_struct registers = injection->registers;
    RkSystemCall call = {.number = -1, .result = number};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    rk_system_call_to_kernel(&call, &registers);
    registers.rip = injection->code;
    registers.rsp = injection->stack;
    injection->has_run = true;
    bool ok = rk_ptrace(PTRACE_SETREGS, stopper->tid, 0, &registers) &&
              rk_ptrace(PTRACE_SETSIGMASK, stopper->tid, sizeof(uint64_t), &(uint64_t){~0}) &&
              rk_stopper_run_to(stopper, PTRACE_SYSCALL, RK_STOP_SYSTEM_CALL) &&
              rk_stopper_run_to(stopper, PTRACE_SYSCALL, RK_STOP_SYSTEM_CALL) &&
              rk_ptrace(PTRACE_GETREGS, stopper->tid, 0, &registers);
    return ok ? (int64_t)registers.rax : -ESRCH;
}

void rk_injection_end(RkInjection *injection)
{
    RkStopper *stopper = &injection->stopper;
    // Only from a stop for a signal does the kernel restart a call, or deliver a tracer's signal.
    if (!injection->has_run ||
        (rk_stopper_stop(stopper, true) &&
         rk_ptrace(PTRACE_SETSIGMASK, stopper->tid, sizeof(uint64_t),
                   &injection->blocked_signals) &&
         rk_ptrace(PTRACE_SETREGS, stopper->tid, 0, &injection->registers))) {
        rk_injection_erase(injection->memory, injection->code);
    }
    rk_stopper_finish(stopper);
}
