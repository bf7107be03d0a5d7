#include "rank/nan/masks.h"

#include "common/rank_interface/float_fault.h"
#include "rank/nan/originals.h"

#include <xmmintrin.h>

pid_t rk_checked_pid;
_Atomic bool rk_has_given_up;

uint64_t rk_signal_mask_change(int how, uint64_t signals)
{
    uint64_t old = 0;
    RK_ORIGINAL(syscall)(SYS_rt_sigprocmask, how, &signals, &old, sizeof signals);
    return old;
}

bool rk_thread_is_armed(void)
{
    return !(_mm_getcsr() >> RK_MXCSR_MASK_SHIFT & RK_FLOAT_CATCHABLE);
}

bool rk_thread_disarm(void)
{
    bool was_armed = rk_thread_is_armed();
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    if (rk_checked_pid) {
        _mm_setcsr(_mm_getcsr() | (control & RK_FLOAT_CATCHABLE) << RK_MXCSR_MASK_SHIFT);
    }
    return was_armed;
}

void rk_thread_arm(void)
{
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    if (rk_checked_pid && !rk_has_given_up) {
        _mm_setcsr(_mm_getcsr() & ~((control & RK_FLOAT_CATCHABLE) << RK_MXCSR_MASK_SHIFT));
    }
}

void rk_thread_arm_if_safe(void)
{
    if (rk_checked_pid && !(rk_signal_mask_change(SIG_BLOCK, 0) & RK_TRAP_SIGNALS)) {
        rk_thread_arm();
    }
}

unsigned rk_context_find_borrowed(const ucontext_t *context)
{
    fpregset_t unit = context->uc_mcontext.fpregs;
    return rk_float_unmasked_for_sse(unit->mxcsr, unit->cwd);
}

void rk_context_mask(ucontext_t *context, unsigned exceptions)
{
    context->uc_mcontext.fpregs->mxcsr |= exceptions << RK_MXCSR_MASK_SHIFT;
}

void rk_context_unmask(ucontext_t *context, unsigned exceptions)
{
    fpregset_t unit = context->uc_mcontext.fpregs;
    if (!rk_has_given_up && !(*rk_signal_bits(&context->uc_sigmask) & RK_TRAP_SIGNALS)) {
        unit->mxcsr &= ~((exceptions & unit->cwd) << RK_MXCSR_MASK_SHIFT);
    }
}
