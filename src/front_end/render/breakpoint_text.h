/* breakpoint_text.h: words about breakpoints, beside those for whole answers in answer_text.h. */
#pragma once

#include "common/protocol/breakpoint_messages.h"

/** Returns the name of the command that sets such a breakpoint, such as "tbreak". */
const char *rk_breakpoint_command_name(const RkBreakpointSpec *spec);

/** Returns that command's arguments: for a person, or if @is_exact so that it can be run again. */
char *rk_breakpoint_format_arguments(const RkBreakpointSpec *spec, bool is_exact);

/** Returns why the breakpoint cannot be hit or has moved, a line for each reason; or NULL. */
char *rk_breakpoint_status_advice(const RkBreakpointStatus *status);

/** The same for why a breakpoint was never hit. */
char *rk_breakpoint_never_hit_advice(const RkBreakpointNeverHit *never_hit);
