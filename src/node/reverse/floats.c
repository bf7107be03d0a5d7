#include "node/reverse/floats.h"

#include "node/recovery/float_masks.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

void rk_floats_unmask(pid_t tid, unsigned exceptions)
{
    struct user_fpregs_struct unit;
    if (exceptions && ptrace(PTRACE_GETFPREGS, tid, NULL, &unit) == 0) {
        unit.mxcsr &= ~(exceptions << RK_MXCSR_MASK_SHIFT);
        ptrace(PTRACE_SETFPREGS, tid, NULL, &unit);
    }
}

// Leaves out those that the program traps itself. Sets *@flags to those that have been raised.
static unsigned find_borrowed(const RkCopy *copy, pid_t tid, unsigned *flags)
{
    struct user_fpregs_struct unit = {0};
    ptrace(PTRACE_GETFPREGS, tid, NULL, &unit);
    if (flags) {
        *flags = unit.mxcsr;
    }
    return copy->rank->unmasked_exceptions & rk_float_unmasked_for_sse(unit.mxcsr, unit.cwd);
}

// The flags are sticky, so the trap may yet be the program's own. The step then raises that again.
bool rk_floats_is_trap(const RkCopy *copy, pid_t tid, int status)
{
    siginfo_t info = {0};
    if (!copy->rank->unmasked_exceptions || !WIFSTOPPED(status) || WSTOPSIG(status) != SIGFPE) {
        return false;
    }
    ptrace(PTRACE_GETSIGINFO, tid, NULL, &info);
    unsigned flags, borrowed = find_borrowed(copy, tid, &flags);
    return info.si_code >= FPE_FLTDIV && info.si_code <= FPE_FLTINV && (borrowed & flags);
}

static bool read_memory(uint64_t address, void *bytes, size_t size, void *copy)
{
    return rk_copy_read(copy, address, bytes, size);
}

RkFloatFault rk_floats_find_fault(const RkCopy *copy, pid_t tid, unsigned exceptions)
{
    RkUserRegisters r;
    uint8_t code[RK_FLOAT_CODE_BYTES] = {0};
    if (!exceptions || ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0 ||
        pread(copy->memory, code, sizeof code, (off_t)r.rip) <= 0 ||
        !rk_float_code_is_arithmetic(code)) {
        return (RkFloatFault){0};
    }
    RkFloatState state = {{r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9,
                           r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
                          r.rip,
                          r.fs_base,
                          r.gs_base,
                          .read = read_memory,
                          .data = (void *)copy};
    g_autoptr(GByteArray) vectors = rk_read_vectors(tid);
    rk_float_state_load(&state, vectors->data, vectors->len);
    return rk_float_fault_find(code, &state, exceptions & find_borrowed(copy, tid, NULL));
}

unsigned rk_floats_find_raised(const RkCopy *copy, pid_t tid, unsigned exceptions)
{
    RkFloatFault fault = rk_floats_find_fault(copy, tid, exceptions);
    unsigned raised = 0;
    for (size_t i = 0; i < MIN(fault.n_faulty, RK_MAX_FLOAT_LANES); i++) {
        raised |= fault.faulty[i].exception;
    }
    return raised;
}

int rk_floats_pass(const RkCopy *copy, pid_t tid)
{
    unsigned borrowed = find_borrowed(copy, tid, NULL);
    int status = SIGKILL;
    rk_float_masks_restore(tid, borrowed);
    ptrace(PTRACE_SINGLESTEP, tid, NULL, NULL);
    while (waitpid(tid, &status, __WALL) < 0 && errno == EINTR) {
    }
    rk_floats_unmask(tid, borrowed);
    return status;
}
