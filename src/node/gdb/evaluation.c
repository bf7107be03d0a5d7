#include "node/gdb/evaluation.h"

#include "common/base/scoped.h"
#include "node/gdb/expression.h"
#include "node/gdb/libraries.h"
#include "node/gdb/settings.h"

#include <string.h>

#define WITHOUT_EFFECTS "with may-call-functions off -- with may-write-memory off -- "

static RkMiBatch *run_in_each(const RkVarPool *pool, const GPtrArray *roots, const char *verb)
{
    RkMiBatch *batch = rk_mi_batch_new();
    for (size_t i = 0; i < roots->len && !rk_task_is_cancelled(); i++) {
        RkVarObject *root = roots->pdata[i];
        g_autoptr(GError) error = NULL;
        RkExpressionUse use = {root->inferior,
                               .forbids_calls = g_str_has_prefix(verb, WITHOUT_EFFECTS)};
        g_autofree char *own = rk_expression_prepare(&use, root->source, &error);
        if (!own) {
            rk_mi_batch_add_failure(batch, rk_gdb_of(root->inferior), root, error->message);
            continue;
        }
        g_autofree char *command = g_strdup_printf("%s %s %s", verb, pool->format, own),
                        *line = rk_settings_apply(root->inferior, command);
        rk_inferior_console(root->inferior, batch, "%s", line)->owner = root;
    }
    rk_var_batch_await(batch);
    return batch;
}

// Runs @verb with each root's source. Where its error passes @wants_symbols, that is repeated after
// the symbols of all libraries have been read.
static RkMiBatch *run_with_symbols(const RkVarPool *pool, const GPtrArray *roots, const char *verb,
                                   bool (*wants_symbols)(const char *error))
{
    RkMiBatch *batch = run_in_each(pool, roots, verb);
    g_autoptr(GPtrArray) again = g_ptr_array_new(), inferiors = g_ptr_array_new();
    for (guint i = batch->len; i-- > 0;) {
        const RkMiCall *call = batch->pdata[i];
        if (call->error && wants_symbols(call->error) && !rk_task_is_cancelled()) {
            g_ptr_array_add(again, call->owner);
            g_ptr_array_add(inferiors, ((RkVarObject *)call->owner)->inferior);
            g_ptr_array_remove_index(batch, i);
        }
    }
    rk_libraries_read_all(inferiors);
    g_ptr_array_extend_and_steal(batch, run_in_each(pool, again, verb));
    return batch;
}

static void fail(RkVarObject *root, const char *reason)
{
    root->value.kind = RK_VALUE_ERROR;
    root->value.text = g_strdup(reason);
}

static bool was_kept_from_effect(const RkMiCall *call)
{
    return call->error && (strstr(call->error, "may-call-functions is off") ||
                           g_str_has_prefix(call->error, "Writing to memory is not allowed"));
}

// Adds the roots that need a call or an assignment to @with_effects, if that is not NULL.
static void evaluate_without_effects(const RkVarPool *pool, const GPtrArray *roots,
                                     GPtrArray *with_effects)
{
    g_autoptr(RkMiBatch) batch =
        run_with_symbols(pool, roots, WITHOUT_EFFECTS "output", rk_error_wants_symbols);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkVarObject *root = call->owner;
        if (!call->error) {
            g_autofree char *text = rk_settings_clean_output(call->console->str);
            rk_var_object_set_text(root, text);
        } else if (was_kept_from_effect(call) && with_effects) {
            g_ptr_array_add(with_effects, root);
        } else if (!strstr(call->error, "max-value-size")) {
            fail(root, was_kept_from_effect(call) ? call->error : NULL);
        }
    }
}

// gdb looks up all names before it evaluates anything.
static bool is_unknown_name(const char *error)
{
    return g_str_has_prefix(error, "No symbol");
}

static void evaluate_and_keep(const RkVarPool *pool, const GPtrArray *roots)
{
    g_autoptr(RkMiBatch) batch = run_with_symbols(pool, roots, "print --", is_unknown_name);
    g_autoptr(GRegex) regex =
        g_regex_new("^\\$(\\d+) = (.*)", G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkVarObject *root = call->owner;
        g_autofree char *printed = rk_settings_clean_output(call->console->str);
        g_autoptr(GMatchInfo) match = NULL;
        if (call->error) {
            fail(root, call->error);
        } else if (g_regex_match(regex, printed, 0, &match)) {
            g_auto(GStrv) parts = g_match_info_fetch_all(match);
            rk_var_object_keep(root, g_ascii_strtoull(parts[1], NULL, 10));
            rk_var_object_set_text(root, parts[2]);
        } else {
            // gdb prints nothing for a call of a void function.
            g_clear_pointer(&root->source, g_free);
            rk_var_object_set_text(root, "void");
        }
    }
}

void rk_roots_evaluate(const RkVarPool *pool, const GPtrArray *roots, bool is_read_only)
{
    g_autoptr(GPtrArray) to_try = g_ptr_array_new(), with_effects = g_ptr_array_new();
    RK_FOREACH (RkVarObject, root, roots) {
        // No setting keeps gdb from assigning to a register or a convenience variable.
        bool assigns = !is_read_only && rk_expression_may_assign(root->source);
        g_ptr_array_add(assigns ? with_effects : to_try, root);
    }
    evaluate_without_effects(pool, to_try, is_read_only ? NULL : with_effects);
    evaluate_and_keep(pool, with_effects);
}
