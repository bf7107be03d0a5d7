#include "node/gdb/kept_history.h"

#include "common/base/scoped.h"
#include "node/gdb/constants.h"
#include "node/gdb/convenience.h"
#include "node/gdb/gdb_instance.h"

#include <string.h>

// Tests whether the @type that ptype has printed is no record, and no array but of characters.
// Those are slow to print, and gdb crashes when it prints Fortran's as C if they run backwards in
// memory.
static bool is_simple(const char *type)
{
    return g_regex_match_simple(
        "^type = ((un)?signed )?char \\[\\d+\\]$|^type = (?!.*( \\(|\\[)).*$", type, G_REGEX_RAW,
        0);
}

char **rk_kept_history_export(RkInferior *inferior, uint32_t max_values)
{
    if (inferior->state == RK_ENDED) {
        rk_gdb_instance_add_empty(inferior);
    }
    uint32_t length = inferior->rank_process->user_state->history->len,
             count = MIN(length, max_values);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(RkMiBatch) types = rk_mi_batch_new(), values = rk_mi_batch_new();
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *own = g_strdup_printf("$%u", length - count + i + 1);
        g_ptr_array_add(names, rk_history_rewrite(inferior, own, NULL));
        rk_inferior_console(inferior, types, "ptype/rmt %s", (char *)names->pdata[i]);
    }
    rk_mi_batch_await(types);
    for (size_t i = 0; i < count; i++) {
        const RkMiCall *type = types->pdata[i];
        rk_inferior_send(inferior, values, "-data-evaluate-expression --language c",
                         is_simple(g_strchomp(type->console->str)) ? names->pdata[i] : "0");
    }
    rk_mi_batch_await(values);
    char **constants = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const RkMiCall *value = values->pdata[i], *type = types->pdata[i];
        const char *printed = rk_mi_text(value->result, "value"), *described = type->console->str;
        char *constant =
            printed && is_simple(described) ? rk_constant_format(printed, described) : NULL;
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
