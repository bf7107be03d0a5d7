/* float_port.h: reaches the library in gdb that catches floating-point exceptions. These are
 * operations of backend/breakpoint_ops.h. */
#pragma once

#include "node/backend/breakpoint_ops.h"

bool rk_gdb_order_floats(RkInferior *inferior, const RkFloatOrder *order);
bool rk_gdb_take_float_fault(RkInferior *inferior, int thread, RkFloatFault *fault);
