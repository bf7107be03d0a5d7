/* interpreter.h: parses a line of the debugger's language, and runs its command. */
#pragma once

#include "front_end/commands/invocation.h"

/** Runs one line on @ranks, or with NULL on the focus. See RkInvocation for @is_batch. */
RkReply rk_session_run_line(RkSession *session, const RkSelection *ranks, const char *line,
                            bool is_batch);

/** The same for a @line that begins a block, with the lines up to its `end` in @body. */
RkReply rk_session_run_block(RkSession *session, const RkSelection *ranks, const char *line,
                             char **body, bool is_batch);
