// Everything here runs in another process, at another address. So it may use no library, no
// constant data and no function outside the section; recovery.cmake has the flags for that.
#include "node/recovery/handler.h"

#include "common/base/newer_constants.h"
#include "common/rank_interface/bare_call.h"
#include "node/recovery/float_masks.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#define IN_AREA __attribute__((section("rankle_handler")))

// clang-format off
#define FOR_EACH_REGISTER(X) \
    X(r8, R8) X(r9, R9) X(r10, R10) X(r11, R11) X(r12, R12) X(r13, R13) X(r14, R14) X(r15, R15) \
    X(rdi, RDI) X(rsi, RSI) X(rbp, RBP) X(rbx, RBX) X(rdx, RDX) X(rax, RAX) X(rcx, RCX) \
    X(rsp, RSP) X(rip, RIP) X(eflags, EFL)
// clang-format on

enum {
    // In a signal frame the kernel describes the XSAVE area between these offsets.
    XSTATE_DESCRIPTION = 464,
    XSTATE_HEADER = 512,
    RETRY_NS = 10 * 1000 * 1000,
};

__asm__(".pushsection rankle_handler, \"ax\", @progbits\n"
        ".globl rk_handler_return\n"
        ".hidden rk_handler_return\n"
        "rk_handler_return: movq $15, %rax\n" // rt_sigreturn, in the form that unwinders know.
        "syscall\n"
        "int3\n" // So that a thread in that call is still inside the section.
        ".popsection");

IN_AREA static void copy_bytes(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

IN_AREA static bool read_word(int memory, uint64_t address, uint64_t *word)
{
    return rk_bare_call(SYS_pread64, memory, (uint64_t)word, sizeof *word, address) == sizeof *word;
}

IN_AREA bool rk_handler_is_same_code(uint64_t saved, uint64_t current)
{
    for (; saved != current; saved >>= 8, current >>= 8) {
        uint8_t before = saved, now = current;
        if (before != now && before != RK_INT3 && now != RK_INT3) {
            return false;
        }
    }
    return true;
}

IN_AREA void rk_handler_restore_code(int memory, uint64_t area)
{
    uint64_t count = 0;
    read_word(memory, area + offsetof(RkAreaLayout, n_saved_code), &count);
    for (count = count < RK_MAX_SAVED_CODE ? count : RK_MAX_SAVED_CODE; count-- > 0;) {
        uint64_t record = area + offsetof(RkAreaLayout, saved_code) + count * sizeof(RkSavedCode);
        uint64_t address = 0, saved = 0, current = 0;
        // A library may have been unloaded since, and something else be mapped at its place.
        if (read_word(memory, record + offsetof(RkSavedCode, address), &address) &&
            read_word(memory, record + offsetof(RkSavedCode, word), &saved) &&
            read_word(memory, address - address % 8, &current) &&
            (uint8_t)(current >> address % 8 * 8) == RK_INT3 &&
            rk_handler_is_same_code(saved, current)) {
            rk_bare_call(SYS_pwrite64, memory, (uint64_t)&saved + address % 8, 1, address);
        }
    }
}

IN_AREA void rk_handler_end_step(const RkDisplacedStep *step, uint64_t stack_top,
                                 RkCheckpoint *checkpoint)
{
    uint64_t distance = step->original - step->copy;
    if (step->is_relative_branch ||
        checkpoint->registers.rip - step->copy < RK_MAX_INSTRUCTION_BYTES) {
        checkpoint->registers.rip += distance;
    }
    for (size_t i = 0; i < 2; i++) {
        if (step->moved[i].original && checkpoint->registers.rip == step->moved[i].original) {
            checkpoint->registers.rip = step->moved[i].copy;
        }
    }
    if (stack_top - step->copy < RK_MAX_INSTRUCTION_BYTES) {
        checkpoint->return_address = stack_top + distance;
    }
    if (step->scratch_register >= 0) {
        copy_bytes((uint64_t *)&checkpoint->registers + step->scratch_register,
                   &step->scratch_value, sizeof step->scratch_value);
    }
    if (step->blocks_signals) {
        checkpoint->blocked_signals = step->blocked_signals;
    }
}

IN_AREA static void read_context(const ucontext_t *context, RkCheckpoint *checkpoint)
{
#define READ(field, NAME) checkpoint->registers.field = context->uc_mcontext.gregs[REG_##NAME];
    FOR_EACH_REGISTER(READ)
    copy_bytes(&checkpoint->blocked_signals, &context->uc_sigmask, sizeof(uint64_t));
    checkpoint->return_address = 0;
}

IN_AREA static void write_context(const RkCheckpoint *checkpoint, ucontext_t *context)
{
#define WRITE(field, NAME) context->uc_mcontext.gregs[REG_##NAME] = checkpoint->registers.field;
    FOR_EACH_REGISTER(WRITE)
    context->uc_mcontext.gregs[REG_EFL] &= ~RK_TRAP_FLAG;
    copy_bytes(&context->uc_sigmask, &checkpoint->blocked_signals, sizeof(uint64_t));
    if (checkpoint->return_address) {
        *(uint64_t *)checkpoint->registers.rsp = checkpoint->return_address;
    }
}

IN_AREA static void end_call(RkCallRecord *call, ucontext_t *context)
{
    write_context(&call->checkpoint, context);
    uint8_t *xstate = (uint8_t *)context->uc_mcontext.fpregs;
    const struct _fpx_sw_bytes *description = (void *)(xstate + XSTATE_DESCRIPTION);
    uint64_t size = description->magic1 == FP_XSTATE_MAGIC1 ? description->xstate_size : 0;
    size = size < call->xstate_bytes ? size : call->xstate_bytes;
    copy_bytes(xstate, call->xstate, XSTATE_DESCRIPTION);
    if (size > XSTATE_HEADER) {
        copy_bytes(xstate + XSTATE_HEADER, call->xstate + XSTATE_HEADER, size - XSTATE_HEADER);
    }
    call->running_in = 0;
}

IN_AREA static RkDisplacedStep *find_own_step(RkAreaLayout *area)
{
    long tid = rk_bare_call(SYS_gettid, 0, 0, 0, 0);
    for (size_t i = 0; i < RK_MAX_DISPLACED_STEPS; i++) {
        if (area->steps[i].tid == tid) {
            return &area->steps[i];
        }
    }
    return NULL;
}

IN_AREA static bool was_breakpoint(const RkAreaLayout *area, uint64_t address)
{
    for (size_t i = 0; i < area->n_saved_code; i++) {
        if (area->saved_code[i].address == address) {
            return true;
        }
    }
    return false;
}

// Returns false if gdb has not caused this trap.
IN_AREA static bool repair_thread(RkAreaLayout *area, const siginfo_t *info, ucontext_t *context)
{
    RkCheckpoint now;
    read_context(context, &now);
    RkDisplacedStep *step = find_own_step(area);
    uint32_t checkpoint = (uint32_t)info->si_errno - RK_MARK_CHECKPOINT,
             held_call = (uint32_t)info->si_errno - RK_MARK_CALL;
    // A return ends on the int3 if it was single-stepped.
    uint64_t returned_call =
        now.registers.rip - (info->si_code == SI_KERNEL) - (uint64_t)area->call_returns;
    if (checkpoint < RK_MAX_CHECKPOINTS) {
        write_context(&area->checkpoints[checkpoint], context);
    } else if (held_call < RK_MAX_CALLS || returned_call < RK_MAX_CALLS) {
        end_call(&area->calls[held_call < RK_MAX_CALLS ? held_call : returned_call], context);
    } else if (step) {
        rk_handler_end_step(step, *(uint64_t *)now.registers.rsp, &now);
        write_context(&now, context);
    } else if (info->si_code == SI_KERNEL && was_breakpoint(area, now.registers.rip - 1)) {
        now.registers.rip--;
        write_context(&now, context);
    } else if (info->si_code >= TRAP_BRKPT && info->si_code <= TRAP_HWBKPT) {
        write_context(&now, context);
    } else {
        return false;
    }
    if (step) {
        step->tid = 0;
    }
    return true;
}

IN_AREA static void pass_to_program(RkAreaLayout *area, siginfo_t *info, void *context)
{
    uint64_t handler = area->programs_action.handler;
    if (handler == (uint64_t)SIG_DFL) {
        rk_bare_call(SYS_rt_sigaction, SIGTRAP, (uint64_t)&area->programs_action, 0,
                     sizeof(uint64_t));
        rk_bare_call(SYS_tkill, rk_bare_call(SYS_gettid, 0, 0, 0, 0), SIGTRAP, 0, 0);
    } else if (handler != (uint64_t)SIG_IGN) {
        area->has_chained = true;
        uint64_t blocked = 0;
        copy_bytes(&blocked, &((ucontext_t *)context)->uc_sigmask, sizeof blocked);
        blocked |= area->programs_action.mask;
        rk_bare_call(SYS_rt_sigprocmask, SIG_SETMASK, (uint64_t)&blocked, 0, sizeof blocked);
        ((void (*)(int, siginfo_t *, void *))handler)(SIGTRAP, info, context);
    }
}

IN_AREA void rk_handler_take_trap(__attribute__((unused)) int number, siginfo_t *info,
                                  void *context)
{
    RkAreaLayout *area; // The copy of this section is its first member.
    __asm__("leaq __start_rankle_handler(%%rip), %0" : "=r"(area));
    if (!repair_thread(area, info, context)) {
        pass_to_program(area, info, context);
        return;
    }
    // A watchpoint is hit again and again, since only a tracer can clear the debug registers.
    if (info->si_code == TRAP_HWBKPT) {
        return;
    }
    long memory = rk_bare_call(SYS_open, (uint64_t)area->memory_path, O_RDWR | O_CLOEXEC, 0, 0);
    if (memory >= 0) {
        rk_handler_restore_code((int)memory, (uint64_t)area);
        rk_bare_call(SYS_close, memory, 0, 0, 0);
    } else {
        // The thread comes back here until the agent has taken the breakpoint out.
        struct timespec pause;
        pause.tv_sec = 0;
        pause.tv_nsec = RETRY_NS;
        rk_bare_call(SYS_nanosleep, (uint64_t)&pause, 0, 0, 0);
    }
}

// The kernel ends a single step when it delivers a signal. Back in gdb's copy of the instruction,
// the thread would therefore run on past its end.
IN_AREA static void leave_copy(RkAreaLayout *area, ucontext_t *context)
{
    RkCheckpoint now;
    read_context(context, &now);
    RkDisplacedStep *step = find_own_step(area);
    if (step && now.registers.rip == step->copy) {
        rk_handler_end_step(step, 0, &now);
        write_context(&now, context);
        step->tid = 0;
    }
}

IN_AREA void rk_handler_take_float_trap(__attribute__((unused)) int number, siginfo_t *info,
                                        void *context)
{
    RkAreaLayout *area;
    __asm__("leaq __start_rankle_handler(%%rip), %0" : "=r"(area));
    fpregset_t unit = ((ucontext_t *)context)->uc_mcontext.fpregs;
    unsigned ours = area->borrowed_exceptions & rk_float_unmasked_for_sse(unit->mxcsr, unit->cwd);
    bool may_be_ours = info->si_code >= FPE_FLTDIV && ours & unit->mxcsr;
    unit->mxcsr |= ours << RK_MXCSR_MASK_SHIFT;
    leave_copy(area, context);
    if (may_be_ours) {
        return; // The instruction runs again.
    }
    // The signal is the program's, and comes again under the program's own action.
    rk_bare_call(SYS_rt_sigaction, SIGFPE, (uint64_t)&area->programs_float_action, 0,
                 sizeof(uint64_t));
    if (info->si_code <= 0) {
        rk_bare_call(SYS_rt_tgsigqueueinfo, rk_bare_call(SYS_getpid, 0, 0, 0, 0),
                     rk_bare_call(SYS_gettid, 0, 0, 0, 0), SIGFPE, (uint64_t)info);
    }
}
