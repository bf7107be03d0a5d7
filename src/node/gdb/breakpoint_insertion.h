/* breakpoint_insertion.h: makes breakpoints in gdb, for the operations of backend/breakpoint_ops.h
 * that have the same names. */
#pragma once

#include "node/backend/breakpoint_ops.h"
#include "node/gdb/gdb.h"

/** Has gdb check @condition, and keep it if it tests it itself. Adds one call to @batch. */
void rk_gdb_breakpoint_send_condition(RkInferior *inferior, int number, RkBreakpointKind kind,
                                      const char *condition, RkMiBatch *batch);

GArray *rk_gdb_breakpoint_insert(const GPtrArray *inferiors, const RkBreakpointSpec *spec);
int rk_gdb_breakpoint_insert_at_function(RkInferior *inferior, const char *name);
int rk_gdb_breakpoint_insert_at_address(RkInferior *inferior, uint64_t address);
bool rk_gdb_breakpoint_tests_condition(const RkInferior *inferior, RkBreakpointKind kind);
GArray *rk_gdb_breakpoint_list_locations(const RkInferior *inferior, int number);

/** Returns the uint64_t addresses that a breakpoint at @location would have in @inferior. */
GArray *rk_gdb_breakpoint_resolve(RkInferior *inferior, const char *location);
