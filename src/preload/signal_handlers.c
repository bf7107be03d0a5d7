#include "preload/signal_handlers.h"

#include "preload/recorder.h"
#include "preload/threads.h"

#include <signal.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int SetAction(int number, const struct sigaction *action, struct sigaction *old);
typedef sighandler_t SetHandler(int number, sighandler_t handler);

// A program that is compiled as strict ISO C calls __sysv_signal() for signal().
static struct {
    SetAction *sigaction;
    SetHandler *signal, *sysv_signal;
} next;

// All are looked up at the first call of any, since a later call may come from a signal handler.
static void find_next(void)
{
    if (!__atomic_load_n(&next.sigaction, __ATOMIC_ACQUIRE)) {
        next.signal = (SetHandler *)dlsym(RTLD_NEXT, "signal");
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
        // MPI's handler may call one that it replaces, so that one stays on record.
        *entry = RK_HANDLER_OF_MPI;
    }
}

void rk_signal_handlers_record_all(void)
{
    find_next();
    for (int number = 1; number <= RK_LEDGER_SIGNALS; number++) {
        struct sigaction action;
        if (next.sigaction(number, NULL, &action) == 0) {
            record(number, action.sa_handler);
        }
    }
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    find_next();
    sighandler_t handler = act ? act->sa_handler : NULL; // @oact may be the same struct.
    int result = next.sigaction(sig, act, oact);
    if (act && result == 0) {
        record(sig, handler);
    }
    return result;
}

static sighandler_t set_handler(SetHandler *const *function, int number, sighandler_t handler)
{
    find_next();
    sighandler_t old = (*function)(number, handler);
    if (old != SIG_ERR) {
        record(number, handler);
    }
    return old;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
    return set_handler(&next.signal, sig, handler);
}

EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return set_handler(&next.sysv_signal, sig, handler);
}
