#include "node/gdb/kept_history.h"

#include "common/base/scoped.h"
#include "node/gdb/constants.h"
#include "node/gdb/convenience.h"
#include "node/gdb/gdb_instance.h"

#include <string.h>

char **rk_kept_history_export(RkInferior *inferior, uint32_t max_values)
{
    if (inferior->state == RK_ENDED) {
        rk_gdb_instance_add_empty(inferior);
    }
    uint32_t length = inferior->rank_process->user_state->history->len,
             count = MIN(length, max_values);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *own = g_strdup_printf("$%u", length - count + i + 1),
                        *gdbs = rk_history_rewrite(inferior, own, NULL);
        rk_inferior_send(inferior, batch, "-data-evaluate-expression --language c", gdbs);
        rk_inferior_console(inferior, batch, "ptype/rmt %s", gdbs);
    }
    rk_mi_batch_await(batch);
    char **constants = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const RkMiCall *value = batch->pdata[2 * i], *type = batch->pdata[2 * i + 1];
        const char *printed = rk_mi_text(value->result, "value");
        char *constant =
            printed ? rk_constant_format(printed, g_strchomp(type->console->str)) : NULL;
        constants[i] = constant ? constant : g_strdup("");
    }
    return constants;
}

void rk_kept_history_import(RkInferior *inferior, uint32_t length, char *const *constants)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (char *const *constant = constants; constant && *constant; constant++) {
        rk_inferior_console(inferior, batch, "with language c -- print -- %s",
                            **constant ? *constant : "0");
    }
    rk_mi_batch_await(batch);
    for (uint32_t position = batch->len; position < length; position++) {
        rk_history_add(inferior, NULL);
    }
    for (size_t i = 0; i < batch->len; i++) {
        const RkMiCall *call = batch->pdata[i];
        // A warning about the language may come before gdb's number for the value.
        rk_history_add(inferior,
                       *constants[i] && !call->error ? strchr(call->console->str, '$') : NULL);
    }
}
