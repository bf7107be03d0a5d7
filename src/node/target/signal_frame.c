#include "node/target/signal_frame.h"

#include "common/rank_interface/signal_set.h"
#include "node/target/proc.h"

#define FAULT_SIGNALS                                                                              \
    (RK_SIGNAL_BIT(SIGSEGV) | RK_SIGNAL_BIT(SIGBUS) | RK_SIGNAL_BIT(SIGFPE) |                      \
     RK_SIGNAL_BIT(SIGILL) | RK_SIGNAL_BIT(SIGABRT))

static bool is_fault_signal(uint64_t number)
{
    return number >= 1 && number < NSIG && FAULT_SIGNALS & RK_SIGNAL_BIT(number);
}

#ifdef __x86_64__

enum {
    TRAP_DIVIDE = 0,
    TRAP_INVALID_OPCODE = 6,
    TRAP_PROTECTION = 13,
    TRAP_PAGE_FAULT = 14,
    TRAP_SIMD = 19,
    RESUME_FLAG = 1 << 16,
};

// The kernel's struct rt_sigframe, from behind its return address. @signal is written only for a
// handler with SA_SIGINFO, and otherwise holds what was on the stack before.
typedef struct {
    unsigned long flags;
    void *link;
    stack_t stack;
    mcontext_t context;
    uint64_t mask;
    siginfo_t signal;
} Frame;

// raise() is interrupted as tgkill() returns, whose arguments are then still in their registers.
static bool read_raise(const Frame *frame, pid_t pid, pid_t tid, siginfo_t *signal)
{
    const greg_t *registers = frame->context.gregs;
    *signal = (siginfo_t){.si_signo = (int)registers[REG_RDX], .si_code = SI_TKILL};
    signal->si_pid = pid;
    return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == 0 &&
           registers[REG_RDI] == rk_proc_inner_id(pid) &&
           registers[REG_RSI] == rk_proc_inner_id(tid) && is_fault_signal(registers[REG_RDX]);
}

static siginfo_t describe_trap(const Frame *frame, const RkMaps *maps, uint64_t blocked)
{
    const greg_t *registers = frame->context.gregs;
    siginfo_t signal = {.si_code = SI_KERNEL};
    switch (registers[REG_TRAPNO]) {
    case TRAP_PAGE_FAULT:
        signal.si_signo = blocked == RK_SIGNAL_BIT(SIGBUS) ? SIGBUS : SIGSEGV;
        signal.si_code = rk_maps_find(maps, registers[REG_CR2]) ? SEGV_ACCERR : SEGV_MAPERR;
        signal.si_addr = GSIZE_TO_POINTER(registers[REG_CR2]);
        break;
    case TRAP_PROTECTION:
        signal.si_signo = SIGSEGV;
        break;
    case TRAP_INVALID_OPCODE:
        signal.si_signo = SIGILL;
        break;
    case TRAP_DIVIDE:
        signal = (siginfo_t){.si_signo = SIGFPE, .si_code = FPE_INTDIV};
        break;
    case TRAP_SIMD:
        signal.si_signo = SIGFPE;
        break;
    default:
        break;
    }
    return signal;
}

bool rk_signal_frame_read_fault(const RkSnapshot *snapshot, pid_t tid, uint64_t sp,
                                siginfo_t *signal)
{
    Frame frame;
    if (rk_memory_read_constant(snapshot->memory, sp, &frame, sizeof frame) != sizeof frame) {
        return false;
    }
    if (read_raise(&frame, snapshot->pid, tid, signal)) {
        return true;
    }
    // The trap's number stays in the frames of all later signals. But the processor sets the resume
    // flag for a fault, and a handler mostly blocks the signal that it was called for.
    uint64_t blocked = rk_proc_status_mask(tid, "SigBlk") & ~frame.mask;
    *signal = describe_trap(&frame, snapshot->maps, blocked);
    if (!(frame.context.gregs[REG_EFL] & RESUME_FLAG) || !signal->si_signo ||
        !(blocked & RK_SIGNAL_BIT(signal->si_signo) ||
          (!blocked && frame.context.gregs[REG_TRAPNO] != TRAP_DIVIDE))) {
        return false;
    }
    if (frame.signal.si_signo == SIGFPE && signal->si_signo == SIGFPE && frame.signal.si_code > 0) {
        signal->si_code = frame.signal.si_code;
    }
    return true;
}

#else

// On AArch64 the frame begins with the siginfo_t. It is written only for a handler with SA_SIGINFO.
bool rk_signal_frame_read_fault(const RkSnapshot *snapshot, pid_t tid, uint64_t sp,
                                siginfo_t *signal)
{
    return rk_memory_read_constant(snapshot->memory, sp, signal, sizeof *signal) ==
               sizeof *signal &&
           is_fault_signal(signal->si_signo) &&
           rk_proc_status_mask(tid, "SigBlk") & RK_SIGNAL_BIT(signal->si_signo) &&
           (signal->si_code > 0 || signal->si_pid == snapshot->pid);
}

#endif
