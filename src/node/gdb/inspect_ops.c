/* inspect_ops.c: backend/inspect_ops.h in GDB/MI. */
#include "node/backend/inspect_ops.h"
#include "node/gdb/backends.h"

const RkInspectOps rk_gdb_inspect_ops = {};
