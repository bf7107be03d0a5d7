/* A fault in a thread that blocks SIGSEGV kills the process, whatever handler it has. Worker
 * threads often block all signals, so a guard page would end the job there, with no finding. */
#include "rank/heap/signal_mask.h"

#include "rank/heap/next.h"
#include "rank/heap/system.h"

#include <errno.h>
#include <signal.h>

typedef int ChangeMask(int how, const sigset_t *set, sigset_t *old);

static bool is_open;

// Before glibc 2.32 pthread_sigmask() is in libpthread, which may not be loaded. sigprocmask() does
// the same on Linux.
static ChangeMask *find_next(void)
{
    static void *_Atomic known;
    return rk_heap_next_function_once(&known, "sigprocmask");
}

static int change_mask(int how, const sigset_t *set, sigset_t *old)
{
    if (!is_open || !set || how == SIG_UNBLOCK) {
        return find_next()(how, set, old);
    }
    sigset_t others = *set;
    sigdelset(&others, SIGSEGV);
    return find_next()(how, &others, old);
}

void rk_heap_signal_mask_open(bool has_guards)
{
    ChangeMask *next = find_next(); // Now, and not in a signal handler.
    is_open = has_guards;
    if (has_guards) {
        sigset_t faults;
        sigemptyset(&faults);
        sigaddset(&faults, SIGSEGV);
        next(SIG_UNBLOCK, &faults, NULL);
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
RK_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(how, set, old);
}

RK_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    int saved_errno = errno, failure = change_mask(how, set, old) == 0 ? 0 : errno;
    errno = saved_errno;
    return failure;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
