/* value_ops.c: backend/value_ops.h in GDB/MI. */
#include "node/backend/value_ops.h"
#include "node/gdb/backends.h"
#include "node/gdb/bytes.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/read_only.h"
#include "node/gdb/value_contents.h"
#include "node/gdb/value_layout.h"
#include "node/gdb/value_reader.h"

static char *call_function(RkInferior *inferior, const char *name)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        rk_gdb_send(rk_gdb_of(inferior), batch, NULL,
                    "-data-evaluate-expression --language c --thread %d --frame 0 "
                    "\"((void (*)(void))%s)()\"",
                    inferior->thread, name);
    rk_mi_batch_await(batch);
    return g_strdup(call->error);
}

static RkContent *read_returned_content(RkInferior *inferior, int thread, const char *variable,
                                        char **text)
{
    return rk_gdb_read_content(inferior, thread, variable, RK_CONTENT_TRACED, text);
}

const RkValueOps rk_gdb_value_ops = {
    .set_read_only = rk_read_only_set,
    .check_read_only = rk_read_only_check,
    .read_values = rk_values_read,
    .is_too_large = rk_gdb_is_too_large,
    .read_content = rk_gdb_read_printed_content,
    .read_variable_content = rk_gdb_read_variable_content,
    .read_watched_content = rk_gdb_read_watched_content,
    .read_returned_content = read_returned_content,
    .read_shape = rk_shape_read,
    .read_memory = rk_inferior_read,
    .call_function = call_function,
};
