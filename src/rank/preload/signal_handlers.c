#include "rank/preload/signal_handlers.h"

#include "rank/preload/fallback.h"
#include "rank/preload/recorder.h"
#include "rank/preload/threads.h"

#include <signal.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int SetAction(int number, const struct sigaction *action, struct sigaction *old);
typedef sighandler_t SetHandler(int number, sighandler_t handler);

// A program that is compiled as strict ISO C calls __sysv_signal() for signal().
static struct {
    SetAction *sigaction;
    SetHandler *signal, *sysv_signal, *sigset;
} next;

// All are looked up at the first call of any, since a later call may come from a signal handler.
static void find_next(void)
{
    if (!__atomic_load_n(&next.sigaction, __ATOMIC_ACQUIRE)) {
        next.signal = (SetHandler *)dlsym(RTLD_NEXT, "signal");
        next.sigset = (SetHandler *)dlsym(RTLD_NEXT, "sigset");
        next.sysv_signal =
            rk_libc_is_glibc() ? (SetHandler *)dlsym(RTLD_NEXT, "__sysv_signal") : next.signal;
        __atomic_store_n(&next.sigaction, (SetAction *)dlsym(RTLD_NEXT, "sigaction"),
                         __ATOMIC_RELEASE);
    }
}

static void record(int number, sighandler_t handler)
{
    if (!rk_recorder.page || number < 1 || number > RK_LEDGER_SIGNALS) {
        return;
    }
    uint64_t *entry = &rk_recorder.page->signal_handlers[number - 1];
    if (handler == SIG_DFL || handler == SIG_IGN) {
        *entry = RK_HANDLER_UNKNOWN;
    } else if (!rk_threads_is_mpi_at_work()) {
        *entry = (uintptr_t)handler;
    } else if (*entry == RK_HANDLER_UNKNOWN) {
        // MPI's handler may call a handler of the program's that it replaces, so the program's
        // stays in the table.
        *entry = RK_HANDLER_OF_MPI;
    }
}

void rk_signal_handlers_record_all(void)
{
    find_next();
    if (rk_recorder.page) {
        rk_recorder.page->fallback = (uintptr_t)&rk_fallback;
    }
    for (int number = 1; number <= RK_LEDGER_SIGNALS; number++) {
        struct sigaction action;
        if (next.sigaction(number, NULL, &action) == 0) {
            rk_fallback_hide(number, &action);
            record(number, action.sa_handler);
        }
    }
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    find_next();
    sighandler_t handler = act ? act->sa_handler : NULL; // @oact may be the same struct.
    int result = next.sigaction(sig, act, oact);
    if (oact && result == 0) {
        rk_fallback_hide(sig, oact);
    }
    if (act && result == 0) {
        record(sig, handler);
        rk_fallback_cover(sig);
    }
    return result;
}

static sighandler_t set_handler(SetHandler *const *function, int number, sighandler_t handler)
{
    find_next();
    struct sigaction old = {.sa_handler = (*function)(number, handler)};
    rk_fallback_hide(number, &old);
    if (old.sa_handler != SIG_ERR && handler != SIG_HOLD) {
        record(number, handler);
        rk_fallback_cover(number);
    }
    return old.sa_handler;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
    return set_handler(&next.signal, sig, handler);
}

EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return set_handler(&next.sysv_signal, sig, handler);
}

EXPORTED sighandler_t sigset(int sig, sighandler_t disp)
{
    return set_handler(&next.sigset, sig, disp);
}

// The C library's other names for the same functions.
#define ALIAS(name) EXPORTED __attribute__((alias(name), nothrow, leaf))
ALIAS("signal") sighandler_t bsd_signal(int sig, sighandler_t handler);
ALIAS("signal") sighandler_t ssignal(int sig, sighandler_t handler);
ALIAS("__sysv_signal") sighandler_t sysv_signal(int sig, sighandler_t handler);
