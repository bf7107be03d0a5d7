/* hit_commands.h: runs a breakpoint's commands for the ranks that have hit it. */
#pragma once

#include "front_end/commands/script_runner.h"

/** The longest that a hit waits for other ranks, so that their answers merge. */
#define RK_MAX_GATHER_US (300 * G_TIME_SPAN_MILLISECOND)

/** Serves the hits that are due now; see session/due_hits.h. An idle face must call this. */
void rk_hit_commands_run(const RkScriptRunner *runner);
