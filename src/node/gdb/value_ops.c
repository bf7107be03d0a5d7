/* value_ops.c: backend/value_ops.h in GDB/MI. */
#include "node/backend/value_ops.h"
#include "node/gdb/backends.h"

const RkValueOps rk_gdb_value_ops = {};
