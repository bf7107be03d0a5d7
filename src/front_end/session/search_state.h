/* search_state.h: discards the search for blocked ranks, or its results, when they get in the way
 * or are out of date. blocked_ranks.h does the search. */
#pragma once

#include "front_end/session/session.h"

/** Notes that ranks run again, so that what is known of their waits no longer holds. */
void rk_session_note_resume(RkSession *session);

/** Drops the search for blocked ranks that is under way, if there is one. */
void rk_session_stop_search(RkSession *session);
