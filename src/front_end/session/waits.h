/* waits.h: waits for running ranks to stop. */
#pragma once

#include "front_end/session/events.h"

/**
 * Waits for those of @ranks that run, and adds what has happened. If @is_batch, the wait lasts
 * until all have stopped, ended or are blocked, or until the session's timeout; otherwise for a
 * moment. Ctrl-C halts all ranks.
 */
void rk_session_await_ranks(RkSession *session, const RkSelection *ranks, bool is_batch,
                            RkAnswers *answers);

/** Tests whether all ranks that run are known to wait for stopped ones, or for each other. */
bool rk_are_all_blocked(RkSession *session);

/** Halts those of @ranks that run, and waits for that. */
void rk_halt_ranks(RkSession *session, const RkSelection *ranks);
