/* replies.h: what is done before and after each command, whether the user has typed it or has
 * clicked on the page. */
#pragma once

#include "front_end/commands/invocation.h"

/** Brings @session up to date, and returns an empty reply. rk_reply_finish() must follow. */
RkReply rk_reply_begin(RkSession *session);

/** Adds @error to @reply, unless it is NULL. Keeps the answers for `values`, and logs them. */
void rk_reply_finish(RkReply *reply, RkSession *session, const GError *error);
