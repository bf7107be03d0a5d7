/* spawned_ranks.h: ranks that a Python program starts while it is being debugged, as with
 * torch.multiprocessing.spawn(). Each arrives stopped, gets the session's breakpoints, and is
 * resumed without the user's seeing that. */
#pragma once

#include "front_end/session/session.h"

/** Starts the task that does this for @app, which has just been launched. */
void rk_app_start_arrival_task(RkApp *app);

/** Tests whether some such rank has yet to arrive, or to be resumed. */
bool rk_session_awaits_spawned_ranks(const RkSession *session);
