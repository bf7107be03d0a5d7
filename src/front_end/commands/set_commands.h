/* set_commands.h: the commands for the focus, and for named sets of ranks. */
#pragma once

#include "front_end/commands/invocation.h"

/** Adds the line "@name: RANKS" to @reply. */
void rk_reply_show_set(RkReply *reply, const char *name, const RkSelection *set);

void rk_reply_show_focus(RkReply *reply, const RkSession *session);
