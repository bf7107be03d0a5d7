/* prompt.h: reads commands until the session is over, and meanwhile shows what happens. */
#pragma once

#include "faces/cli/console.h"

/** On a terminal: with editing, history and completion. */
void rk_prompt_run(RkConsole *console);

/** From a pipe or a file. */
void rk_prompt_run_plainly(RkConsole *console);
