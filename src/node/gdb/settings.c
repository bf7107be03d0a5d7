#include "node/gdb/settings.h"

#include "common/base/scoped.h"
#include "node/gdb/convenience.h"

#include <string.h>

// Tests whether @outcomes has each live rank of @instance.
static bool is_covered(const RkInstance *instance, const GPtrArray *outcomes)
{
    int n_missing = 0;
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        n_missing += inferior == inferior->rank_process && inferior->state < RK_ENDED;
    }
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        n_missing -= outcome->inferior->instance == instance;
    }
    return n_missing <= 0;
}

void rk_settings_run_in_each_gdb(const GPtrArray *outcomes, const char *command)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        if (!g_hash_table_contains(calls, outcome->inferior->instance)) {
            g_hash_table_insert(calls, outcome->inferior->instance,
                                rk_inferior_console(outcome->inferior, batch, "%s", command));
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        const RkMiCall *call = g_hash_table_lookup(calls, outcome->inferior->instance);
        if (call->error) {
            rk_outcome_fail(outcome, rk_remark(RK_REMARK_TEXT, call->error));
        } else {
            rk_outcome_print(outcome, call->console->str);
        }
    }
}

// A setting may be written in several ways, so an older value is not looked for. The last one wins.
static void keep(const RkInferior *inferior, const char *prefix)
{
    GPtrArray *settings = inferior->rank_process->user_state->settings;
    guint index;
    if (g_ptr_array_find_with_equal_func(settings, prefix, g_str_equal, &index)) {
        g_ptr_array_remove_index(settings, index);
    }
    g_ptr_array_add(settings, g_strdup(prefix));
}

// With @is_optional, a setting that `with` does not take is passed over.
static void change_own(RkOutcome *outcome, const char *arguments, bool is_optional)
{
    RkInferior *inferior = outcome->inferior;
    g_autofree char *own = rk_convenience_rewrite(inferior, arguments, NULL),
                    *prefix = g_strdup_printf("with %s -- ", own);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_console(inferior, batch, "%secho", prefix);
    rk_mi_batch_await(batch);
    if (!call->error) {
        keep(inferior, prefix);
    } else if (!is_optional) {
        bool is_global = strstr(call->error, "\"with\" command") != NULL;
        rk_outcome_fail(outcome, is_global ? rk_remark(RK_REMARK_SETTING_NEEDS_ALL_RANKS, NULL)
                                           : rk_remark(RK_REMARK_TEXT, call->error));
    }
}

// A text such as the prompt may have a "$" too.
static bool has_variable(const char *arguments)
{
    return g_regex_match_simple("\\s\\$\\w+$", arguments, G_REGEX_RAW, 0);
}

void rk_settings_change(const GPtrArray *outcomes, const char *arguments)
{
    g_autoptr(GPtrArray) covered = g_ptr_array_new();
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (is_covered(outcome->inferior->instance, outcomes) && !has_variable(arguments)) {
            g_ptr_array_add(covered, outcome);
        } else {
            change_own(outcome, arguments, false);
        }
    }
    g_autofree char *command = g_strconcat("set ", arguments, NULL);
    rk_settings_run_in_each_gdb(covered, command);
    RK_FOREACH (RkOutcome, outcome, covered) {
        // An earlier setting for this rank alone would override the new one.
        if (!outcome->has_failed &&
            outcome->inferior->rank_process->user_state->settings->len > 0) {
            change_own(outcome, arguments, true);
        }
    }
}

char *rk_settings_apply(const RkInferior *inferior, const char *command)
{
    GString *text = g_string_new(NULL);
    RK_FOREACH (const char, prefix, inferior->rank_process->user_state->settings) {
        g_string_append(text, prefix);
    }
    return g_string_free(g_string_append(text, command), false);
}

static gboolean clean_piece(const GMatchInfo *match, GString *result, gpointer unused G_GNUC_UNUSED)
{
    g_autofree char *quoted = g_match_info_fetch(match, 1),
                    *text = quoted ? g_strcompress(quoted) : g_strdup("");
    g_string_append(result, text);
    return false;
}

// Under `with`, some settings announce each change. And gdb 18 prints what a command says under
// `frame apply` or `thread apply` as records of its machine interface.
char *rk_settings_clean_output(const char *output)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "Output radix now set to .*\\n|Warning: the current language does not match this frame.\\n|"
        "=memory-changed,.*\\n|~\"((?:\\\\.|[^\"\\\\\\n])*+)\"\\n",
        G_REGEX_RAW, 0, NULL);
    char *cleaned = g_regex_replace_eval(regex, output, -1, 0, 0, clean_piece, NULL, NULL);
    return cleaned ? cleaned : g_strdup(output);
}
