/* backends.h: gdb and its vendors' variants, as back ends. */
#pragma once

#include "node/backend/backend.h"

extern const RkBackend rk_backend_gdb;

/** Plain gdb, with the stub that runs a replay in both directions. */
extern const RkBackend rk_backend_replay;

/** Returns the back end that drives the program @debugger. */
const RkBackend *rk_backend_of_debugger(const char *debugger);

/* The parts of those tables. */
extern const RkRunOps rk_gdb_run_ops;
extern const RkBreakpointOps rk_gdb_breakpoint_ops;
extern const RkInspectOps rk_gdb_inspect_ops;
extern const RkValueOps rk_gdb_value_ops;
extern const RkCommandOps rk_gdb_command_ops;
