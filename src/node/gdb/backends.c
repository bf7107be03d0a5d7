#include "node/gdb/backends.h"

const RkBackend rk_backend_gdb = {&rk_gdb_run_ops, &rk_gdb_breakpoint_ops, &rk_gdb_inspect_ops,
                                  &rk_gdb_value_ops, &rk_gdb_command_ops};
