#include "rank/nan/traps.h"

#include "common/rank_interface/float_fault.h"
#include "rank/nan/budget.h"
#include "rank/nan/masks.h"
#include "rank/nan/results.h"
#include "rank/nan/signal_actions.h"

#include <errno.h>
#include <xmmintrin.h>

enum {
    TRACE_FLAG = 1 << 8,
};

static _Thread_local struct {
    bool is_stepping;
    bool is_repeating; // The step is of an instruction that has trapped.
    unsigned masked;   // The exceptions to unmask after it.
    bool is_in_handler;
} thread;

static void set_stepping(ucontext_t *context, bool is_stepping)
{
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = is_stepping ? *flags | TRACE_FLAG : thread.is_stepping ? *flags & ~TRACE_FLAG : *flags;
    thread.is_stepping = is_stepping;
    thread.is_repeating = false;
    thread.masked = 0;
}

// The program's handler sees its own masks in the context.
static void pass_on(siginfo_t *info, ucontext_t *context)
{
    unsigned borrowed = thread.masked | rk_context_find_borrowed(context);
    int saved_errno = errno;
    rk_results_settle(context);
    errno = saved_errno;
    set_stepping(context, false);
    rk_context_mask(context, borrowed);
    // A handler starts without flags, and keeps those that it has if it leaves by longjmp().
    __asm__ volatile("fnclex");
    _mm_setcsr(_MM_MASK_MASK);
    thread.is_in_handler = true;
    rk_signal_action_carry_out(info, context);
    thread.is_in_handler = false;
    rk_context_unmask(context, borrowed ? RK_FLOAT_CATCHABLE : 0);
}

// Returns false for a trap that is the program's own.
static bool take_trap(ucontext_t *context)
{
    unsigned borrowed = rk_context_find_borrowed(context),
             raised = borrowed & context->uc_mcontext.fpregs->mxcsr;
    if (thread.is_repeating && context->uc_mcontext.gregs[REG_EFL] & TRACE_FLAG) {
        return false;
    }
    rk_results_add(context);
    if (!raised) {
        return false;
    }
    rk_context_mask(context, borrowed);
    set_stepping(context, true);
    thread.is_repeating = true;
    // The flags are sticky, so those that are raised include the one that has trapped.
    thread.masked = rk_budget_spend() ? borrowed : borrowed & ~raised;
    return true;
}

static void end_step(ucontext_t *context)
{
    int saved_errno = errno;
    rk_context_unmask(context, thread.masked);
    set_stepping(context, rk_results_follow(context));
    if (thread.is_stepping) {
        rk_budget_spend();
    }
    errno = saved_errno;
}

static void handle_sigfpe(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved_errno = errno;
    bool is_ours = info->si_code >= FPE_FLTDIV && info->si_code <= FPE_FLTINV && take_trap(context);
    errno = saved_errno;
    if (!is_ours) {
        pass_on(info, context);
    }
}

static void handle_sigtrap(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (rk_budget_is_tick(info)) {
        rk_context_unmask(context, thread.is_repeating ? 0 : RK_FLOAT_CATCHABLE);
    } else if (thread.is_stepping && info->si_code == TRAP_TRACE) {
        end_step(context);
    } else {
        pass_on(info, context);
    }
}

void rk_traps_install(void)
{
    rk_signal_action_take_over(SIGFPE, handle_sigfpe);
    rk_signal_action_take_over(SIGTRAP, handle_sigtrap);
}

bool rk_traps_is_in_handler(void)
{
    return thread.is_in_handler;
}
