/* breakpoint_syntax.h: reads the arguments of the commands that set a breakpoint of any kind. */
#pragma once

#include "front_end/commands/invocation.h"

/**
 * Turns "", "12" or "+2" into FILE:LINE. A breakpoint has one location in the whole job, so the
 * ranks must agree on what that is relative to.
 */
char *rk_resolve_breakpoint_location(const RkInvocation *call, const char *location,
                                     GError **error);

/** Fills @spec from @call. The caller clears @spec, even after a failure. */
bool rk_parse_breakpoint(const RkInvocation *call, RkBreakpointSpec *spec, GError **error);

/** Sets the expressions and the condition of the tracepoint @spec, which has neither yet, from
 * "EXPRESSION... [if CONDITION]". */
void rk_parse_traced_values(const char *text, RkBreakpointSpec *spec);
