/* system_calls.c: what syscall() does to SIGFPE and SIGTRAP is only recorded, as for sigaction()
 * and sigprocmask(), or else the program's handler would get our traps, or they would kill it. */
#include "rank/nan/masks.h"
#include "rank/nan/originals.h"
#include "rank/nan/signal_mask.h"

#include <sys/syscall.h>

// The kernel's struct sigaction.
typedef struct {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} KernelAction;

static long change_action(int number, const KernelAction *action, KernelAction *old)
{
    struct sigaction wanted = {0}, before = {0};
    if (action) {
        wanted.sa_handler = action->handler;
        wanted.sa_flags = (int)action->flags;
        wanted.sa_restorer = action->restorer;
        *rk_signal_bits(&wanted.sa_mask) = action->mask;
    }
    int result = sigaction(number, action ? &wanted : NULL, &before);
    if (result == 0 && old) {
        *old = (KernelAction){before.sa_handler, (unsigned)before.sa_flags, before.sa_restorer,
                              *rk_signal_bits(&before.sa_mask)};
    }
    return result;
}

// The system call comes first, since libunwind gives it addresses to learn whether they are mapped.
static long change_mask(long how, const uint64_t *signals, uint64_t *old)
{
    bool was_armed = rk_thread_disarm();
    uint64_t hidden = rk_signal_mask_hidden();
    long result = RK_ORIGINAL(syscall)(SYS_rt_sigprocmask, how, signals, old, sizeof *old);
    if (result == 0 && old) {
        *old |= hidden;
    }
    if (result == 0 && signals && was_armed && getpid() == rk_checked_pid) {
        rk_signal_mask_adopt(how == SIG_BLOCK     ? hidden
                             : how == SIG_UNBLOCK ? hidden & ~*signals
                                                  : 0);
    }
    if (was_armed) {
        rk_thread_arm_if_safe();
    }
    return result;
}

EXPORTED long wrap_syscall(long number, long a, long b, long c, long d, long e,
                           long f) __asm__("syscall");

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (rk_checked_pid && (number == SYS_rt_sigaction || number == SYS_rt_sigprocmask) &&
        d == sizeof(uint64_t)) {
        if (number == SYS_rt_sigprocmask) {
            return change_mask((int)a, (const uint64_t *)b, (uint64_t *)c);
        }
        if ((int)a == SIGFPE || (int)a == SIGTRAP) {
            return change_action((int)a, (const KernelAction *)b, (KernelAction *)c);
        }
    }
    return RK_ORIGINAL(syscall)(number, a, b, c, d, e, f);
}
