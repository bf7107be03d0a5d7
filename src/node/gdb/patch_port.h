/* patch_port.h: passes orders to the library that is preloaded into gdb (recovery/patch_layout.h).
 */
#pragma once

#include "node/backend/breakpoint_ops.h"

/** See RkBreakpointOps. */
RkPatchReply rk_gdb_order_patch(RkInferior *inferior, const RkPatchOrder *order, GBytes *code);
