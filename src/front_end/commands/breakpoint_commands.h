/* breakpoint_commands.h: what other commands need of the breakpoints. */
#pragma once

#include "front_end/commands/invocation.h"

/** Answers `info breakpoints`, for the listed @numbers or with "" for all. */
bool rk_list_breakpoints(const RkInvocation *call, const char *numbers, GError **error);

/** Sets the expressions and the condition of the tracepoint @spec, which has neither yet, from
 * "EXPRESSION... [if CONDITION]". */
void rk_parse_traced_values(const char *text, RkBreakpointSpec *spec);
