#include "node/gdb/inferior_commands.h"

static void gdb_inferior_clear(void *state)
{
    g_clear_pointer(&((RkGdbInferior *)state)->attach, g_ptr_array_unref);
}

RkGdbInferior *rk_gdb_inferior(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(RkGdbInferior), gdb_inferior_clear};
    return rk_inferior_part(inferior, &part);
}

RkMiCall *rk_inferior_send(RkInferior *inferior, RkMiBatch *batch, const char *verb,
                           const char *arguments)
{
    RkGdb *gdb = rk_gdb_of(inferior);
    if (inferior->state == RK_STOPPED) {
        return rk_gdb_send(gdb, batch, inferior, "%s --thread %d --frame %d %s", verb,
                           inferior->thread, inferior->frame, arguments);
    }
    const RkInferior *empty = rk_gdb_state(inferior->instance)->empty;
    int number = inferior->state == RK_ENDED && empty ? empty->number : inferior->number;
    // With --thread-group, gdb 13 puts a function's breakpoint before the prologue in that
    // inferior.
    return inferior->threads->len > 0 && inferior->state < RK_ENDED
               ? rk_gdb_send(gdb, batch, inferior, "%s --thread %d %s", verb,
                             g_array_index(inferior->threads, RkInferiorThread, 0).id, arguments)
               : rk_gdb_send(gdb, batch, inferior, "%s --thread-group i%d %s", verb, number,
                             arguments);
}

RkMiCall *rk_inferior_console(RkInferior *inferior, RkMiBatch *batch, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments), *quoted = rk_mi_quote(command);
    va_end(arguments);
    g_autofree char *both = g_strconcat("console ", quoted, NULL);
    return rk_inferior_send(inferior, batch, "-interpreter-exec", both);
}

json_t *rk_inferior_ask(const RkInferior *inferior, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_gdb_send(rk_gdb_of(inferior), batch, NULL, "%s", command);
    rk_mi_batch_await(batch);
    return json_incref(call->result);
}
