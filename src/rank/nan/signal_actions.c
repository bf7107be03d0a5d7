#include "rank/nan/signal_actions.h"

#include "rank/nan/masks.h"
#include "rank/nan/originals.h"
#include "rank/nan/signal_mask.h"

#include <sched.h>

static struct sigaction actions[2];
static pid_t lock_holder; // A process's id, so that a fork cannot leave its child locked out.

// Stores @action unless it is NULL, and returns the one before. Call it with all signals blocked.
static struct sigaction exchange(int number, const struct sigaction *action)
{
    for (pid_t pid = getpid(); __atomic_exchange_n(&lock_holder, pid, __ATOMIC_ACQUIRE) == pid;) {
        sched_yield();
    }
    struct sigaction *stored = &actions[number == SIGTRAP], old = *stored;
    *stored = action ? *action : old;
    __atomic_store_n(&lock_holder, 0, __ATOMIC_RELEASE);
    return old;
}

void rk_signal_action_take_over(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction ours = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&ours.sa_mask);
    RK_ORIGINAL(sigaction)(number, &ours, &actions[number == SIGTRAP]);
}

void rk_signal_action_carry_out(siginfo_t *info, ucontext_t *context)
{
    if (rk_signal_mask_defer(info, context)) {
        return;
    }
    int number = info->si_signo;
    struct sigaction action = exchange(number, NULL), standard = {.sa_handler = SIG_DFL};
    if (action.sa_handler == SIG_IGN && info->si_code <= 0) {
        return;
    }
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        // The signal arrives as we return, so a core file shows the program's own instruction.
        RK_ORIGINAL(sigaction)(number, &standard, NULL);
        syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
        return;
    }
    if (action.sa_flags & SA_RESETHAND) {
        exchange(number, &standard);
    }
    uint64_t own = action.sa_flags & SA_NODEFER ? 0 : UINT64_C(1) << (number - 1);
    rk_signal_mask_change(SIG_SETMASK, *rk_signal_bits(&context->uc_sigmask) |
                                           *rk_signal_bits(&action.sa_mask) | own);
    action.sa_sigaction(number, info, context); // On x86-64 any handler gets all three.
}

static bool is_taken_over(int number)
{
    if (!rk_checked_pid || (number != SIGFPE && number != SIGTRAP)) {
        return false;
    }
    if (getpid() != rk_checked_pid) {
        rk_thread_disarm(); // A child of vfork() must not write its parent's variables.
        return false;
    }
    return true;
}

static struct sigaction record(int number, const struct sigaction *action)
{
    struct sigaction copy = action ? *action : (struct sigaction){0};
    uint64_t mask = rk_signal_mask_change(SIG_SETMASK, UINT64_MAX);
    struct sigaction old = exchange(number, action ? &copy : NULL);
    rk_signal_mask_change(SIG_SETMASK, mask);
    return old;
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    if (!is_taken_over(sig)) {
        return RK_ORIGINAL(sigaction)(sig, act, oact);
    }
    struct sigaction old = record(sig, act);
    if (oact) {
        *oact = old;
    }
    return 0;
}

static sighandler_t set_handler(RkOriginal original, int number, sighandler_t handler, int flags)
{
    if (handler == SIG_ERR || !is_taken_over(number)) {
        return ((__typeof__(&signal))rk_original_find(original))(number, handler);
    }
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return record(number, handler == SIG_HOLD ? NULL : &action).sa_handler;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
    return set_handler(RK_ORIGINAL_signal, sig, handler, SA_RESTART);
}

// A program that is compiled as strict ISO C calls this for signal().
EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return set_handler(RK_ORIGINAL___sysv_signal, sig, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

EXPORTED sighandler_t sigset(int sig, sighandler_t disp)
{
    return set_handler(RK_ORIGINAL_sigset, sig, disp, 0);
}

#define ALIAS(name) EXPORTED __attribute__((alias(name), nothrow, leaf))
ALIAS("sigaction") int __sigaction(int sig, const struct sigaction *act, struct sigaction *oact);
ALIAS("signal") sighandler_t bsd_signal(int sig, sighandler_t handler);
ALIAS("signal") sighandler_t ssignal(int sig, sighandler_t handler);
ALIAS("__sysv_signal") sighandler_t sysv_signal(int sig, sighandler_t handler);
