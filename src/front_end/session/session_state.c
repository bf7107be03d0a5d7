/* session_state.c: the session's settings, turns, interrupts and waits; see session.h. */
#include "front_end/session/session.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)

// After an interrupt, a request gets this long to finish, so that a quick one is not cut in half.
#define GRACE_US (250 * G_TIME_SPAN_MILLISECOND)

// A request that begins after the interrupt may be a command's cleanup, and gets longer.
#define CLEANUP_GRACE_US (2 * G_TIME_SPAN_SECOND)

void rk_session_set_programs(RkSession *session, const char *debugger, const char *program)
{
    session->options.watch.debugger = rk_text_intern(debugger);
    session->options.watch.program = rk_text_intern(program);
}

void rk_session_outlive_terminal(RkSession *session)
{
    session->options.outlives_terminal = true;
}

struct RkTurn {
    RkSession *session;
};

RkTurn *rk_session_take_turn(RkSession *session)
{
    rk_lock_take(&session->turn);
    return g_memdup2(&(RkTurn){session}, sizeof(RkTurn));
}

void rk_turn_end(RkTurn *turn)
{
    RkSession *session = turn->session;
    if (session->is_interrupt_for_turn) {
        rk_session_take_interrupt(session);
    }
    rk_lock_release(&session->turn);
    g_free(turn);
}

static void notify_cancelled(RkSession *session)
{
    rk_condition_notify(&session->changed);
    rk_condition_notify(&session->work_or_interrupt);
}

void rk_session_interrupt_from_terminal(RkSession *session)
{
    session->is_interrupted = true;
    session->is_interrupt_for_turn = false;
    notify_cancelled(session);
}

void rk_session_interrupt(RkSession *session)
{
    if (rk_lock_is_taken(&session->turn) && !session->is_interrupted) {
        session->is_interrupted = session->is_interrupt_for_turn = true;
        notify_cancelled(session);
    }
}

void rk_session_quit(RkSession *session)
{
    session->is_over = true;
    notify_cancelled(session);
}

bool rk_session_is_cancelled(const RkSession *session)
{
    return session->is_interrupted || session->is_over;
}

bool rk_session_take_interrupt(RkSession *session)
{
    bool was_interrupted = session->is_interrupted;
    session->is_interrupted = session->is_interrupt_for_turn = session->has_cut_short = false;
    return was_interrupted;
}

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
    // The search may be waiting for a node that @run does not need, and holding a lock that it
    // does.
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

RkSelection *rk_session_focus(const RkSession *session)
{
    return session->focus ? rk_selection_copy(session->focus)
                          : rk_selection_new_whole(session->apps);
}

void rk_session_post(RkSession *session, const RkAnswers *answers)
{
    rk_answers_add_all(session->log, answers);
    rk_condition_notify(&session->changed);
}

void rk_session_note_resume(RkSession *session)
{
    session->n_resumes++;
    session->search.may_guess = true;
    rk_answers_clear(session->search.shown_waits);
}

void rk_session_stop_search(RkSession *session)
{
    rk_task_stop(g_steal_pointer(&session->search.task));
}
