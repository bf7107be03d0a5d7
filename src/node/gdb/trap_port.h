/* trap_port.h: gives orders for a step's traps to gdb's library; see node/recovery/trap_port.h. */
#pragma once

#include "node/backend/run_ops.h"

bool rk_gdb_set_traps(RkInferior *inferior, const uint64_t *addresses, size_t count);
void rk_gdb_remove_trap(RkInferior *inferior, uint64_t address);
