/* blocked_ranks.h: finds the running ranks that cannot go on, since they wait in MPI for stopped
 * ranks or for each other. A search asks every node, so it runs in a task, and a slow node does not
 * hold up the prompt or a command. Its state and result are the session's RkBlockedSearch. */
#pragma once

#include "front_end/session/session.h"

/** Forgets what was found, and has the next search begin after the usual pause. */
void rk_blocked_search_restart(RkSession *session);

/** Begins a search if one is due. Returns true once for each search that has finished. */
bool rk_blocked_search_advance(RkSession *session);

/** Tests whether that search has found all of @ranks that run to be blocked. */
bool rk_blocked_search_covers(const RkSession *session, const RkSelection *ranks);

/** Makes the waits that it has found, if any, the ones to show. Returns whether those have changed.
 */
bool rk_blocked_search_keep_waits(RkSession *session);
