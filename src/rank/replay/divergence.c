#include "rank/replay/divergence.h"

#include "rank/replay/kernel.h"

#include <signal.h>

RK_EXPORTED RkDivergence rankle_replay_divergence;

void rk_divergence_note_limit(RkLimitKind kind)
{
    rankle_replay_divergence.limits |= 1U << kind % 32;
}

// The end of a long text is kept, since that is where paths differ.
static void copy_text(char *target, size_t capacity, const char *text)
{
    size_t length = text ? strlen(text) : 0,
           skipped = length < capacity ? 0 : length - capacity + 1;
    memcpy(target, text ? text + skipped : "", length - skipped + 1);
}

void rk_diverge(RkDivergenceFacts facts)
{
    RkDivergence *shown = &rankle_replay_divergence;
    shown->n_taken = rk_replay.n_taken;
    shown->actual = facts.actual;
    shown->recorded = facts.recorded;
    copy_text(shown->call, sizeof shown->call, facts.call);
    copy_text(shown->argument, sizeof shown->argument, facts.argument);
    copy_text(shown->actual_text, sizeof shown->actual_text, facts.actual_text);
    copy_text(shown->recorded_text, sizeof shown->recorded_text, facts.recorded_text);
    shown->kind = facts.kind;
    uint64_t trap = UINT64_C(1) << (SIGTRAP - 1);
    rk_kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &trap, NULL, sizeof trap);
    for (;;) {
        rk_kernel(SYS_tgkill, rk_kernel(SYS_getpid), rk_kernel(SYS_gettid), SIGTRAP);
    }
}
