#include "front_end/session/interrupts.h"

#include "front_end/session/script_state.h"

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
    session->script->n_interrupts++;
    session->is_interrupted = true;
    session->is_interrupt_for_turn = false;
    notify_cancelled(session);
}

void rk_session_interrupt(RkSession *session)
{
    if (rk_lock_is_taken(&session->turn) && !session->is_interrupted) {
        session->script->n_interrupts++;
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
