#include "rank/preload/fallback_exits.h"

#include "common/rank_interface/bare_call.h"
#include "common/rank_interface/signal_set.h"
#include "rank/preload/fallback_state.h"
#include "rank/preload/link.h"
#include "rank/preload/recorder.h"

// Launchers and users end a process with these, and a fault must still reach its handler.
#define KEPT_SIGNALS                                                                               \
    (RK_SIGNAL_BIT(SIGTERM) | RK_SIGNAL_BIT(SIGINT) | RK_SIGNAL_BIT(SIGHUP) |                      \
     RK_SIGNAL_BIT(SIGSEGV) | RK_SIGNAL_BIT(SIGBUS))

static void (*next_exit)(int status); // A sanitizer has its own.

// The name is exported so that Rankle can leave this frame out of the stacks that it shows.
__attribute__((visibility("protected"))) void rk_fallback_leave(int status, void *unused);

void rk_fallback_leave(int status, void *unused)
{
    (void)unused;
    if (rk_fallback_is_installed_here()) {
        uint64_t mask = rk_fallback_block_signals();
        rk_link_leave(status);
        rk_fallback_set_signal_mask(mask);
    }
}

__attribute__((visibility("default"))) void _exit(int status)
{
    status = rk_recorder_exit_status(status);
    rk_fallback_leave(status, NULL);
    if (next_exit) {
        next_exit(status);
    }
    for (;;) {
        rk_bare_call(SYS_exit_group, status, 0, 0, 0);
    }
}

__attribute__((visibility("default"), alias("_exit"), nothrow, leaf)) void _Exit(int status);

// With a fast timer's signal unblocked, the agent would soon stop tracing the thread again.
void rk_fallback_announce_death(void)
{
    if (rk_fallback_is_installed_here()) {
        uint64_t mask = rk_fallback_block_signals();
        rk_link_recall_agent();
        rk_fallback_set_signal_mask(mask | ~KEPT_SIGNALS);
    }
}

// A sanitizer calls its death callback, and then ends the process by a bare system call. This runs
// before the program could set a callback of its own, which then replaces ours.
__attribute__((constructor)) static void set_death_callback(void)
{
    extern void __sanitizer_set_death_callback(void (*callback)(void))
        __attribute__((weak, visibility("default")));
    if (__sanitizer_set_death_callback) {
        __sanitizer_set_death_callback(rk_fallback_announce_death);
    }
}

// Exit handlers run in reverse order, so these come after the program's, and after all destructors.
void rk_fallback_prepare_exits(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    if (rk_libc_is_glibc()) {
        on_exit(rk_fallback_leave, NULL);
        __cxa_at_quick_exit(rk_fallback_announce_death, NULL);
    }
}
