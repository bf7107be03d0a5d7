/* starting.h: brings an application under the debugger, stopped, and with the breakpoints set. */
#pragma once

#include "front_end/replay/replay_plan.h"
#include "front_end/session/session.h"

/** Returns the application called @name, which must be over or new; with NULL, a new one. */
RkApp *rk_session_obtain_app(RkSession *session, const char *name, GError **error);

/** Carries out @app's plan, and adds where the ranks have stopped. */
bool rk_session_launch(RkSession *session, RkApp *app, RkAnswers *answers, GError **error);

/** Plans and launches the replay of one rank as @app. */
bool rk_session_replay(RkSession *session, RkApp *app, const RkReplayOptions *options,
                       RkAnswers *answers, GError **error);

/** The same as rk_session_launch() for a job that runs already, or for cores. */
bool rk_session_attach(RkSession *session, RkApp *app, RkStacksRequest *request,
                       const RkJobLocation *where, RkAnswers *answers, GError **error);
