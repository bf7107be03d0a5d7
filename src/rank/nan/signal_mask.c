#include "rank/nan/signal_mask.h"

#include "rank/nan/masks.h"
#include "rank/nan/originals.h"

#include <setjmp.h>
#include <ucontext.h>

static _Thread_local uint64_t hidden;
static _Thread_local bool has_deferred;

uint64_t rk_signal_mask_hidden(void)
{
    return hidden;
}

void rk_signal_mask_adopt(uint64_t inherited)
{
    hidden = (inherited | rk_signal_mask_change(SIG_BLOCK, 0)) & RK_TRAP_SIGNALS;
    rk_signal_mask_change(SIG_UNBLOCK, RK_TRAP_SIGNALS);
}

bool rk_signal_mask_defer(siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = UINT64_C(1) << (info->si_signo - 1);
    if (info->si_code > 0 || !(hidden & bit)) {
        return false;
    }
    has_deferred = true;
    *rk_signal_bits(&context->uc_sigmask) |= bit;
    rk_context_mask(context, rk_context_find_borrowed(context));
    if (info->si_code == SI_TKILL) {
        syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info->si_signo, info);
    } else if (syscall(SYS_rt_sigqueueinfo, getpid(), info->si_signo, info) != 0) {
        kill(getpid(), info->si_signo); // Only the first thread may name another sender.
    }
    return true;
}

typedef int ChangeMask(int how, const sigset_t *set, sigset_t *old);

static int change_mask(ChangeMask *original, int how, const sigset_t *set, sigset_t *old)
{
    uint64_t named = set ? *rk_signal_bits(set) & RK_TRAP_SIGNALS : 0, before = hidden;
    if (!rk_checked_pid || !(named | before)) {
        return original(how, set, old);
    }
    if (set && getpid() != rk_checked_pid) {
        rk_thread_disarm(); // A child of vfork() must not write its parent's variables.
        return original(how, set, old);
    }
    sigset_t real = set ? *set : (sigset_t){0};
    if (set && (how == SIG_BLOCK || how == SIG_SETMASK)) {
        *rk_signal_bits(&real) &= ~named;
        hidden = how == SIG_BLOCK ? before | named : named;
    } else if (how == SIG_UNBLOCK) {
        hidden = before & ~named;
    }
    int result = original(how, set ? &real : NULL, old);
    if (old && result == 0) {
        *rk_signal_bits(old) |= before;
    }
    if (has_deferred) {
        rk_thread_arm_if_safe();
        has_deferred = !rk_thread_is_armed();
    }
    return result;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    return change_mask(RK_ORIGINAL(sigprocmask), how, set, oset);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    return change_mask(RK_ORIGINAL(pthread_sigmask), how, newmask, oldmask);
}

// A context brings its own exception masks and signal mask.
static void unblock_in(const ucontext_t *context)
{
    if (rk_checked_pid && *rk_signal_bits(&context->uc_sigmask) & RK_TRAP_SIGNALS) {
        *rk_signal_bits(&context->uc_sigmask) &= ~RK_TRAP_SIGNALS;
    }
}

EXPORTED int setcontext(const ucontext_t *ucp)
{
    unblock_in(ucp);
    return RK_ORIGINAL(setcontext)(ucp);
}

EXPORTED int swapcontext(ucontext_t *oucp, const ucontext_t *ucp)
{
    unblock_in(ucp);
    return RK_ORIGINAL(swapcontext)(oucp, ucp);
}

// The kernel masks all exceptions for a handler, and a jump out of the handler leaves them so.
static void prepare_jump(const struct __jmp_buf_tag *target)
{
    hidden = target->__mask_was_saved ? 0 : hidden;
    if (target->__mask_was_saved && *rk_signal_bits(&target->__saved_mask) & RK_TRAP_SIGNALS) {
        rk_thread_disarm();
    } else if (rk_checked_pid && !rk_thread_is_armed()) {
        rk_signal_mask_change(SIG_UNBLOCK, RK_TRAP_SIGNALS);
        rk_thread_arm();
    }
}

typedef void Jump(struct __jmp_buf_tag *target, int value);

#define WRAP_JUMP(name)                                                                            \
    EXPORTED Jump wrap_##name __asm__(#name);                                                      \
    void wrap_##name(struct __jmp_buf_tag *target, int value)                                      \
    {                                                                                              \
        prepare_jump(target);                                                                      \
        ((Jump *)rk_original_find(RK_ORIGINAL_##name))(target, value);                             \
    }

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
