/* Compiled without vector registers, which the install stub does not save. */
#include "rank/preload/fallback_state.h"

#include "common/rank_interface/bare_call.h"

RkFallback rk_fallback;

bool rk_fallback_is_installed_here(void)
{
    return rk_fallback_is_installed() &&
           rk_fallback.header.installed_in == rk_bare_call(SYS_getpid, 0, 0, 0, 0);
}

uint64_t rk_fallback_block_signals(void)
{
    uint64_t all = UINT64_MAX, old = 0;
    rk_bare_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&all, (uintptr_t)&old, sizeof old);
    return old;
}

void rk_fallback_set_signal_mask(uint64_t mask)
{
    rk_bare_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&mask, 0, sizeof mask);
}
