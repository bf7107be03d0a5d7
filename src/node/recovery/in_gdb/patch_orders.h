/* patch_orders.h: serves the agent's RkPatchOrders, which gdb writes to RK_PATCH_PORT. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Carries out the order in @bytes, and leaves the reply in @process. */
void rk_patch_orders_serve(const RkTracees *tracees, RkTracedProcess *process, const uint8_t *bytes,
                           size_t size);
