/* resuming.h: resumes ranks, and asks them to halt.
 *
 * Neither waits for the ranks to stop or end; waits.h does that. */
#pragma once

#include "common/protocol/run_messages.h"
#include "front_end/session/session.h"

/** Resumes those of @ranks that are stopped. Adds to @answers why any of them cannot be. */
void rk_resume_ranks(RkSession *session, const RkSelection *ranks, const RkResume *resume,
                     RkAnswers *answers);

/** Asks those of @ranks that run to stop. */
void rk_interrupt_ranks(RkSession *session, const RkSelection *ranks);

/**
 * Adds the state @change to @changes without the value that a function has returned, if it has one,
 * and that value to @values. Ranks that return different values to one place then share its answer.
 */
void rk_split_returned_value(const RkAnswer *change, RkAnswers *changes, RkAnswers *values);
