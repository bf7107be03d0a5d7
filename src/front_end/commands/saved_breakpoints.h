/* saved_breakpoints.h: the job's breakpoints as Rankle's commands. */
#pragma once

#include "front_end/session/session.h"

/** Appends the commands that set the breakpoints again to @text. Returns how many there are. */
unsigned rk_breakpoints_format(RkSession *session, bool takes_only_traces, GString *text);
