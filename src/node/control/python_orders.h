/* python_orders.h: writes a rank's Python breakpoints into the hook in its Python, which calls that
 * list its orders (see common/rank_interface/python_hook.h). The hook tests their conditions. */
#pragma once

#include "node/backend/inferior.h"

/** Tests whether a breakpoint's @location is FILE.py:LINE or FILE.py:FUNCTION. */
bool rk_location_is_in_python(const char *location);

/** Gives the current list to @inferior and its workers. Returns false if @inferior cannot take it.
 */
bool rk_python_send_orders(RkInferior *inferior);
