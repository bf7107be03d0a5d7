/* session_state.c: the session's settings, turns, interrupts and waits; see session.h. */
#include "front_end/session/session.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/watch/control_socket.h"

#include <sys/signalfd.h>

#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)

void rk_app_show_output(const RkSession *session, RkApp *app, bool is_last)
{
    g_autoptr(GString) output = rk_job_io_read(&app->io, is_last);
    if (output) {
        g_autofree char *text = rk_job_output_to_text(output);
        session->options.show_output(app, text, session->options.data);
        rk_job_io_acknowledge(&app->io);
    }
}

void rk_session_catch_up(RkSession *session)
{
    for (struct signalfd_siginfo signal;
         read(session->signals, &signal, sizeof signal) == sizeof signal;) {
        session->is_interrupted |= signal.ssi_signo == SIGINT;
        session->has_hung_up |= signal.ssi_signo == SIGHUP;
        session->is_over |= signal.ssi_signo == SIGTERM ||
                            (session->has_hung_up && !session->options.outlives_terminal);
    }
    RK_FOREACH (RkApp, app, session->apps) {
        rk_job_io_flush(&app->io);
        rk_app_show_output(session, app, !app->launcher);
        if (app->watch) {
            rk_agents_poll(app->watch->agents, NULL, 0, 0);
            rk_app_take_news(app, session->changes, session->log);
        }
    }
}

bool rk_session_poll(RkSession *session, int other, int64_t deadline_us)
{
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(struct pollfd));
    const RkSessionOptions *options = &session->options;
    struct pollfd common[] = {{other, POLLIN},
                              {session->signals, POLLIN},
                              {options->serve ? options->served : -1, POLLIN}};
    g_array_append_vals(sources, common, G_N_ELEMENTS(common));
    RK_FOREACH (const RkApp, app, session->apps) {
        struct pollfd own[2 + RK_AGENTS_N_FDS] = {{app->io.output, POLLIN}, {app->control, POLLIN}};
        if (app->watch) {
            rk_agents_get_fds(app->watch->agents, &own[2]);
            deadline_us = app->watch->agents->news.length ? 0 : deadline_us;
        }
        g_array_append_vals(sources, own, app->watch ? G_N_ELEMENTS(own) : 1);
    }
    rk_wait((RkWakeUp){(GPollFD *)sources->data, sources->len, &session->changed, true},
            MIN(deadline_us, g_get_monotonic_time() + TICK_US));
    RK_FOREACH (const RkApp, app, session->apps) {
        if (app->control >= 0) {
            rk_control_socket_serve(app->control, app->watch);
        }
    }
    rk_session_catch_up(session);
    if (options->serve) {
        options->serve(options->data);
    }
    return g_array_index(sources, struct pollfd, 0).revents != 0;
}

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

void rk_session_interrupt(RkSession *session)
{
    if (rk_lock_is_taken(&session->turn) && !session->is_interrupted) {
        session->is_interrupted = session->is_interrupt_for_turn = true;
        rk_condition_notify(&session->changed);
    }
}

void rk_session_quit(RkSession *session)
{
    session->is_over = true;
    rk_condition_notify(&session->changed);
}

bool rk_session_is_cancelled(const RkSession *session)
{
    return session->is_interrupted || session->is_over;
}

bool rk_session_take_interrupt(RkSession *session)
{
    bool was_interrupted = session->is_interrupted;
    session->is_interrupted = session->is_interrupt_for_turn = false;
    return was_interrupted;
}

void rk_session_wait(RkSession *session, int64_t deadline_us)
{
    rk_session_poll(session, -1, deadline_us);
}

bool rk_session_wait_for_fd(RkSession *session, int fd, int64_t deadline_us)
{
    return rk_session_poll(session, fd, deadline_us);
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
    session->told_waits = NULL;
    session->has_sampled = false;
    rk_answers_clear(session->shown_waits);
}
