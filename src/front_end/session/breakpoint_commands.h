/* breakpoint_commands.h: what other commands need of the breakpoints. */
#pragma once

#include "front_end/session/commands.h"

/** Answers `info breakpoints`, for the listed @numbers or with "" for all. */
bool rk_list_breakpoints(const RkInvocation *call, const char *numbers, GError **error);

/** Returns the command that sets such a breakpoint, such as "tbreak". */
const char *rk_breakpoint_command_name(const RkBreakpoint *breakpoint);

/** Returns that command's arguments: for a person, or if @is_exact so that it can be run again. */
char *rk_breakpoint_format_arguments(const RkBreakpoint *breakpoint, bool is_exact);
