/* command_ops.c: backend/command_ops.h for gdb. */
#include "node/gdb/backends.h"
#include "node/gdb/command_sequence.h"
#include "node/gdb/convenience.h"

static void count_python_value(const RkInferior *inferior)
{
    rk_history_add(inferior, NULL);
}

const RkCommandOps rk_gdb_command_ops = {
    .run = rk_command_sequence_run,
    .names_own_variable = rk_convenience_is_used,
    .expand_rank = rk_convenience_expand_rank,
    .count_python_value = count_python_value,
};
