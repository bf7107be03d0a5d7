/* web_prompt.h: runs command lines for the page, and enters their answers into the log. */
#pragma once

#include "faces/web/web_state.h"

/** Runs @line as if it had been typed, on @ranks or with NULL on the focus. With @is_batch, a
 * command that resumes ranks waits for them. The caller must have the session's turn. */
void rk_web_prompt_run(RkWebState *state, const RkSelection *ranks, const char *line,
                       bool is_batch);

/** Logs @answers, which have come between commands. */
void rk_web_prompt_show(RkWebState *state, const RkAnswers *answers);
