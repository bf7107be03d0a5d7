/* breakpoint_commands.h: what other commands need of the breakpoints. */
#pragma once

#include "debugger/commands.h"

/** Answers `info breakpoints`. */
void rk_list_breakpoints(const RkCall *call);
