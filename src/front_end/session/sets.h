/* sets.h: the session's focus and its named sets of ranks. */
#pragma once

#include "front_end/session/session.h"

/** Returns the ranks in focus. */
RkSelection *rk_session_focus(const RkSession *session);

/** Copies @ranks. NULL means all ranks, also those of later applications. */
void rk_session_set_focus(RkSession *session, const RkSelection *ranks);

/** The same for @text as rk_selection_parse() takes it. Fails if it has no rank. */
bool rk_session_focus_on(RkSession *session, const char *text, GError **error);

/** Fails unless @name, such as "$bad", is free to name a set. */
bool rk_session_check_set_name(const RkSession *session, const char *name, GError **error);

/** Gives a copy of @ranks the @name, which has passed that check. */
void rk_session_define_set(RkSession *session, const char *name, const RkSelection *ranks);
