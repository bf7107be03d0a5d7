#include "node/gdb/evaluation.h"

#include "common/base/scoped.h"
#include "node/gdb/expression.h"
#include "node/gdb/libraries.h"
#include "node/gdb/settings.h"

#include <string.h>

static RkMiBatch *run_in_each(const RkVarPool *pool, const GPtrArray *roots)
{
    RkMiBatch *batch = rk_mi_batch_new();
    for (size_t i = 0; i < roots->len && !rk_task_is_cancelled(); i++) {
        RkVarObject *root = roots->pdata[i];
        g_autoptr(GError) error = NULL;
        RkExpressionUse use = {root->inferior, .forbids_calls = true};
        g_autofree char *own = rk_expression_prepare(&use, root->source, &error);
        if (!own) {
            rk_mi_batch_add_failure(batch, rk_gdb_of(root->inferior), root, error->message);
            continue;
        }
        g_autofree char *command = g_strdup_printf(RK_GDB_WITHOUT_EFFECTS "output %s %s",
                                                   pool->format, own),
                        *line = rk_settings_apply(root->inferior, command);
        rk_inferior_console(root->inferior, batch, "%s", line)->owner = root;
    }
    rk_var_batch_await(batch);
    return batch;
}

// Where a name is unknown, it tries again after the symbols of all libraries have been read.
static RkMiBatch *run_with_symbols(const RkVarPool *pool, const GPtrArray *roots)
{
    RkMiBatch *batch = run_in_each(pool, roots);
    g_autoptr(GPtrArray) again = g_ptr_array_new(), inferiors = g_ptr_array_new();
    for (guint i = batch->len; i-- > 0;) {
        const RkMiCall *call = batch->pdata[i];
        if (rk_error_wants_symbols(call->error) && !rk_task_is_cancelled()) {
            g_ptr_array_add(again, call->owner);
            g_ptr_array_add(inferiors, ((RkVarObject *)call->owner)->inferior);
            g_ptr_array_remove_index(batch, i);
        }
    }
    rk_libraries_read_all(inferiors);
    g_ptr_array_extend_and_steal(batch, run_in_each(pool, again));
    return batch;
}

void rk_roots_evaluate(const RkVarPool *pool, const GPtrArray *roots)
{
    g_autoptr(RkMiBatch) batch = run_with_symbols(pool, roots);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkVarObject *root = call->owner;
        if (!call->error) {
            g_autofree char *text = rk_settings_clean_output(call->console->str);
            rk_var_object_set_text(root, text);
        } else if (!strstr(call->error, "max-value-size")) {
            root->value.kind = RK_VALUE_ERROR;
            root->value.text =
                call->needs_calls || call->needs_write ? g_strdup(call->error) : NULL;
        }
    }
}
