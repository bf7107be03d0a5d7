/* breakpoint_ops.c: backend/breakpoint_ops.h in GDB/MI. */
#include "node/backend/breakpoint_ops.h"
#include "node/gdb/backends.h"

const RkBreakpointOps rk_gdb_breakpoint_ops = {};
