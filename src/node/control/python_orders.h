/* python_orders.h: writes a rank's Python breakpoints into the hook in its Python, which calls that
 * list its orders (see common/rank_interface/python_hook.h). The hook tests their conditions. */
#pragma once

#include "common/protocol/breakpoint_messages.h"
#include "node/backend/inferior.h"

/** Tests whether @spec is at FILE.py:LINE or FILE.py:FUNCTION, or is `catch exception`. */
bool rk_breakpoint_is_in_python(const RkBreakpointSpec *spec);

/** Gives the current list to @inferior and its workers. Returns false if @inferior cannot take it.
 */
bool rk_python_send_orders(RkInferior *inferior);
