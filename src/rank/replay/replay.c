#include "rank/replay/replay.h"

#include "rank/replay/divergence.h"
#include "rank/replay/kernel.h"
#include "rank/replay/log_reader.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/start.h"

#include <errno.h>

static __thread unsigned depth;
static __thread bool is_first_thread;
static bool has_started, has_finished;

// Other libraries' constructors run before ours, and may call us. One may even run before the C
// library has its environment.
static void start_if_possible(void)
{
    if (environ && rk_kernel(SYS_gettid) == rk_kernel(SYS_getpid)) {
        int saved_errno = errno;
        has_started = is_first_thread = true;
        rk_replay_start();
        errno = saved_errno;
    }
}

RkReplayMode rk_replay_enter(void)
{
    if (depth++ > 0) {
        return RK_REPLAY_OFF;
    }
    if (!has_started) {
        start_if_possible();
    }
    return is_first_thread && !has_finished ? rk_replay.mode : RK_REPLAY_OFF;
}

void rk_replay_leave(void)
{
    depth--;
}

bool rk_replay_is_other_thread(void)
{
    return depth == 1 && !is_first_thread && !has_finished && rk_replay.mode != RK_REPLAY_OFF;
}

unsigned rk_replay_suspend_guard(void)
{
    unsigned suspended = depth;
    depth = 0;
    return suspended;
}

void rk_replay_resume_guard(unsigned suspended)
{
    depth = suspended;
}

bool rk_replay_is_guarded(void)
{
    return depth > 0;
}

void rk_replay_note_jump(const char *name)
{
    if (is_first_thread && depth > 0) {
        rk_log_name_limit(RK_LIMIT_JUMP, name);
        rk_log_finish(RK_LOG_UNCOVERED);
    }
}

void rk_replay_finish(void)
{
    RkReplayMode mode = rk_replay_enter();
    const RkLogRecord *left = mode == RK_REPLAY_REPLAYING ? rk_log_peek("exit") : NULL;
    if (left) {
        rk_diverge((RkDivergenceFacts){RK_DIVERGED_CALL, "exit",
                                       .recorded_text = rk_log_name_record(left)});
    }
    // Another thread may call exit() while the first one writes a record.
    if (is_first_thread) {
        // MPI or a signal handler may exit inside a call, which then never returns.
        rk_log_finish(depth > 1 ? RK_LOG_OPEN : RK_LOG_FINISHED);
    }
    has_finished = true;
    rk_replay_leave();
}

__attribute__((constructor(101))) static void start(void)
{
    rk_replay_enter();
    rk_replay_leave();
}
