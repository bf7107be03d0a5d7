/* callees.h: asks gdb what the calls in a statement would call. See RkInspectOps. */
#pragma once

#include "node/backend/inspect_ops.h"

RkCallee rk_gdb_evaluate_callee(RkInferior *inferior, int level, const char *expression);
uint64_t rk_gdb_find_address(RkInferior *inferior, const char *expression);
bool rk_gdb_is_fortran_array(RkInferior *inferior, const char *name);
bool rk_gdb_has_symbol(RkInferior *inferior, const char *name);
GArray *rk_gdb_list_instructions(RkInferior *inferior, uint64_t address);
