/* breakpoint_text.h: words about breakpoints, beside those for whole answers in answer_text.h. */
#pragma once

#include "common/protocol/breakpoint_messages.h"

/** Returns "Breakpoint", "Tracepoint", "Catchpoint" or "Watchpoint". */
const char *rk_breakpoint_kind_title(RkBreakpointKind kind);

/** Returns why the breakpoint cannot be hit or has moved, a line for each reason; or NULL. */
char *rk_breakpoint_status_advice(const RkBreakpointStatus *status);

/** The same for why a breakpoint was never hit. */
char *rk_breakpoint_never_hit_advice(const RkBreakpointNeverHit *never_hit);
