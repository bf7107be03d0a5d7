/* command_ops.c: backend/command_ops.h in GDB/MI. */
#include "node/backend/command_ops.h"
#include "node/gdb/backends.h"

const RkCommandOps rk_gdb_command_ops = {};
