/* exit_handlers.c: what MPI has exit() call is MPI's own, as when MPICH takes leave of its launcher
 * there. A replay has no such handlers, so their calls must not be in the log. */
#include "rank/replay/system/call.h"

// atexit() is linked statically, as a call of this.
RK_EXPORTED int __cxa_atexit(void (*handler)(void *), void *data, void *library);

static void enter(void *unused)
{
    (void)unused;
    rk_replay_enter();
}

static void leave(void *unused)
{
    (void)unused;
    rk_replay_leave();
}

// Handlers run in reverse order.
int __cxa_atexit(void (*handler)(void *), void *data, void *library)
{
    if (rk_replay.mode != RK_REPLAY_RECORDING || !rk_replay_is_guarded() ||
        RK_REAL(__cxa_atexit)(leave, NULL, library) != 0) {
        return RK_REAL(__cxa_atexit)(handler, data, library);
    }
    int result = RK_REAL(__cxa_atexit)(handler, data, library);
    (void)RK_REAL(__cxa_atexit)(enter, NULL, library);
    return result;
}
