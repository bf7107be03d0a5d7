/* run_control.h: resumes, halts or restarts ranks, and adds what has then happened to them. */
#pragma once

#include "common/protocol/run_messages.h"
#include "front_end/session/session.h"

/** Resumes @ranks, and waits as rk_session_await_ranks() does. Fails if none of them is live. */
bool rk_session_resume(RkSession *session, const RkSelection *ranks, const RkResume *resume,
                       bool is_batch, RkAnswers *answers, GError **error);

void rk_session_halt(RkSession *session, const RkSelection *ranks, RkAnswers *answers);

/** Returns the applications of @ranks, or with NULL all, that Rankle has launched. Fails if there
 * is none. */
GPtrArray *rk_session_list_restartable(const RkSession *session, const RkSelection *ranks,
                                       GError **error);

/** Ends @app, which is one of those, and launches it again. */
bool rk_session_restart(RkSession *session, RkApp *app, RkAnswers *answers, GError **error);
