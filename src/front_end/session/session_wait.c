#include "front_end/session/session_wait.h"

#include "front_end/session/interrupts.h"
#include "front_end/session/search_state.h"

#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)

// After an interrupt, a request gets this long to finish, so that a quick one is not cut in half.
#define GRACE_US (250 * G_TIME_SPAN_MILLISECOND)

// A request that begins after the interrupt may be a command's cleanup, and gets longer.
#define CLEANUP_GRACE_US (2 * G_TIME_SPAN_SECOND)

bool rk_session_wait_for_fd(RkSession *session, int fd, int64_t deadline_us)
{
    GPollFD source = {fd, G_IO_IN | G_IO_HUP | G_IO_ERR};
    rk_wait((RkWakeUp){&source, 1, &session->changed, .is_cancellable = true},
            MIN(deadline_us, g_get_monotonic_time() + TICK_US));
    return source.revents != 0;
}

void rk_session_wait(RkSession *session, int64_t deadline_us)
{
    rk_session_wait_for_fd(session, -1, deadline_us);
}

typedef struct {
    RkSession *session;
    RkTaskFunc run;
    void *data;
} Work;

static void run_work(void *data)
{
    const Work *work = data;
    work->run(work->data);
    rk_condition_notify(&work->session->work_or_interrupt);
}

bool rk_session_run_interruptibly(RkSession *session, RkTaskFunc run, void *data)
{
    // Stop the search for blocked ranks first. It may hold a lock that @run needs while it waits
    // for a slow node.
    rk_session_stop_search(session);
    bool may_be_cleanup = rk_session_is_cancelled(session) && !session->has_cut_short;
    Work work = {session, run, data};
    RkTask *task = rk_task_start(run_work, &work);
    int64_t deadline_us = RK_NO_DEADLINE;
    while (!rk_task_has_returned(task) && g_get_monotonic_time() < deadline_us) {
        if (deadline_us == RK_NO_DEADLINE && rk_session_is_cancelled(session)) {
            deadline_us = g_get_monotonic_time() + (may_be_cleanup ? CLEANUP_GRACE_US : GRACE_US);
        }
        rk_condition_wait(&session->work_or_interrupt, deadline_us);
    }
    bool is_complete = rk_task_has_returned(task);
    session->has_cut_short |= !is_complete;
    rk_task_stop(task);
    return is_complete;
}
