/* waits.h: waits for running ranks, and tells when they wait in MPI for stopped ones. */
#pragma once

#include "front_end/session/session.h"

/**
 * Waits for those of @ranks that run: in batch mode until all have stopped or ended, cannot go on,
 * or the timeout has passed; else for a moment. Ctrl-C halts them. Adds what has happened.
 */
void rk_await_ranks(RkSession *session, const RkSelection *ranks, RkAnswers *answers);

void rk_session_await_ranks(RkSession *session, const RkSelection *ranks, bool is_batch,
                            RkAnswers *answers);

/** Tests whether all ranks that run are known to wait for stopped ones, or for each other. */
bool rk_are_all_blocked(RkSession *session);

/** Halts those of @ranks that run, and waits for that. */
void rk_halt_ranks(RkSession *session, const RkSelection *ranks);

/** Moves what has happened into @answers, followed by the displays of the ranks that have stopped.
 */
void rk_take_events(RkSession *session, RkAnswers *answers);

/**
 * For a face to call whenever it is idle. Adds what has happened, once the other ranks have had a
 * moment to stop too; or whom running ranks wait for, when that is new. Returns whether it tells of
 * ranks that have stopped or ended.
 */
bool rk_gather_events(RkSession *session, RkAnswers *answers);

/** Tests whether one of those answers is of ranks that are proven to wait for each other. */
bool rk_wait_is_deadlock(const RkAnswer *wait);
