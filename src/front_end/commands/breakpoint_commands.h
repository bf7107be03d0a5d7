/* breakpoint_commands.h: what other commands need of the breakpoints. */
#pragma once

#include "front_end/commands/invocation.h"

/** Answers `info breakpoints`, for the listed @numbers or with "" for all. */
bool rk_list_breakpoints(const RkInvocation *call, const char *numbers, GError **error);
