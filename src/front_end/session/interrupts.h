/* interrupts.h: which task may use the session, and how the user interrupts its work or quits. */
#pragma once

#include "front_end/session/session.h"

/** The right to use the session. A face with several tasks takes it around each piece of work. */
typedef struct RkTurn RkTurn;

RkTurn *rk_session_take_turn(RkSession *session);
void rk_turn_end(RkTurn *turn);

/** Interrupts the work that has the turn, if there is any, as Ctrl-C would. */
void rk_session_interrupt(RkSession *session);

/** Ctrl-C. Unlike that interrupt, it lasts until a command or a face has acted on it. */
void rk_session_interrupt_from_terminal(RkSession *session);

/** Makes the session over: all waits end, and the faces return. */
void rk_session_quit(RkSession *session);

/** Tests whether a wait should end, since the user has interrupted it or the session is over. */
bool rk_session_is_cancelled(const RkSession *session);

/** Returns whether the user has interrupted, which the caller then acts on. */
bool rk_session_take_interrupt(RkSession *session);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTurn, rk_turn_end)
