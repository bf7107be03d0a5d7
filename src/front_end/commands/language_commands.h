/* language_commands.h: the commands that begin a block, and the use of defined commands. */
#pragma once

#include "front_end/commands/invocation.h"
#include "front_end/session/script_state.h"

/** Returns the user's command that @word names, or is the only one to begin with; or NULL. */
const RkUserCommand *rk_user_command_match(const RkSession *session, const char *word);

/** Has the ranks of @call run @command next; see RkReply. */
void rk_user_command_call(const RkInvocation *call, const RkUserCommand *command);

/** Appends the `define` and `document` that make @command. */
void rk_user_command_format(const RkUserCommand *command, GString *text);

/** Fails unless @call has a body, and that is well formed. */
bool rk_check_body(const RkInvocation *call, GError **error);
