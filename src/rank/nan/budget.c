#include "rank/nan/budget.h"

#include "rank/nan/journal.h"

#include <time.h>

enum {
    EARNING_NS = 100 * 1000, // The processor time that earns one trap.
    MIN_EARNED = 16,
    REST_NS = 10 * 1000 * 1000,
    // The kernel's id for the time that the calling thread spends in user mode. Unlike any other
    // clock's, its timer cannot fire in a system call and break that off.
    THREAD_USER_CLOCK = -3,
};

static int64_t shared_traps;

static _Thread_local struct {
    int64_t traps, earned_until_ns;
    bool has_rested, has_timer;
    int timer;
} own;

void rk_budget_set(int64_t n_traps)
{
    shared_traps = n_traps;
}

static bool earn(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    int64_t earned = (now.tv_sec * 1000000000 + now.tv_nsec - own.earned_until_ns) / EARNING_NS;
    own.traps = earned < MIN_EARNED ? 0 : earned;
    own.earned_until_ns += own.traps * EARNING_NS;
    return own.traps > 0;
}

// Without a timer the thread rests for good.
static void start_timer(void)
{
    struct sigevent event = {.sigev_value.sival_ptr = &shared_traps,
                             .sigev_signo = SIGTRAP,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = gettid()};
    own.has_timer = syscall(SYS_timer_create, THREAD_USER_CLOCK, &event, &own.timer) == 0;
    if (own.has_timer) {
        syscall(SYS_timer_settime, own.timer, 0, &(struct itimerspec){{0, REST_NS}, {0, REST_NS}},
                NULL);
    }
}

bool rk_budget_spend(void)
{
    if (__atomic_sub_fetch(&shared_traps, 1, __ATOMIC_RELAXED) >= 0) {
        return true;
    }
    if (own.traps > 0 || earn()) {
        own.traps--;
        return true;
    }
    if (!own.has_rested) {
        own.has_rested = true;
        rk_nan_journal_add_gap(RK_NAN_GAP_SAMPLED);
        start_timer();
    }
    return false;
}

bool rk_budget_is_tick(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &shared_traps;
}

bool rk_budget_has_rested(void)
{
    return own.has_rested;
}

void rk_budget_close(void)
{
    if (own.has_timer) {
        own.has_timer = false;
        syscall(SYS_timer_delete, own.timer);
    }
}

void rk_budget_reset(void)
{
    own = (__typeof__(own)){0};
}
