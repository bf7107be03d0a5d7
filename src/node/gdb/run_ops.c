/* run_ops.c: backend/run_ops.h in GDB/MI. */
#include "node/backend/run_ops.h"
#include "node/gdb/backends.h"

const RkRunOps rk_gdb_run_ops = {};
