#include "node/gdb/hit_evaluation.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/gdb/convenience.h"
#include "node/gdb/expression.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/resume.h"
#include "node/gdb/value_contents.h"

#include <inttypes.h>

struct RkEvaluation {
    RkInferior *inferior;
    int thread, level;
    RkEvaluationKind kind;
    char *expression; // As the user has written it, but a condition is negated.
    char *key;        // In the table of prepared texts.
    char *text;       // What gdb is given. NULL until the expression has been prepared.
    RkMiBatch *batch; // Is empty if it has not been, or is known to call a function.
};

static void clear_table(void *state)
{
    g_clear_pointer((GHashTable **)state, g_hash_table_unref);
}

// The texts of the expressions that have needed a call. They are not tried without one again, since
// that would repeat any side effect that comes before the call.
static GHashTable *get_calling(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GHashTable *), clear_table};
    GHashTable **texts = rk_inferior_part(inferior, &part);
    *texts = *texts ? *texts : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return *texts;
}

// What gdb was given for each expression at each address, unless that held values of its moment.
static GHashTable *get_prepared(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GHashTable *), clear_table};
    GHashTable **texts = rk_inferior_part(inferior, &part);
    *texts = *texts ? *texts : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return *texts;
}

// control/ takes these stops for interruptions, and resumes the threads in its next round.
static void pause_others(const RkInferior *caller)
{
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, caller->instance->inferiors) {
        if (inferior->state == RK_RUNNING) {
            g_ptr_array_add(running, inferior);
        }
    }
    rk_gdb_pause(running);
}

static const RkMiCall *send(const RkEvaluation *evaluation)
{
    g_autofree char *quoted = rk_mi_quote(evaluation->text);
    return rk_gdb_send(rk_gdb_of(evaluation->inferior), evaluation->batch, NULL,
                       evaluation->kind == RK_EVALUATE_PRINTF
                           ? "-interpreter-exec --thread %d --frame %d console %s"
                           : "-data-evaluate-expression --thread %d --frame %d %s",
                       evaluation->thread, evaluation->level, quoted);
}

static void send_without_calls(const RkEvaluation *evaluation)
{
    RkGdb *gdb = rk_gdb_of(evaluation->inferior);
    if (!g_hash_table_contains(get_calling(evaluation->inferior), evaluation->text)) {
        rk_gdb_suspend_calls(gdb, true);
        send(evaluation);
        rk_gdb_suspend_calls(gdb, false);
    }
}

static char *make_key(RkInferior *inferior, int thread, RkEvaluationKind kind,
                      const char *expression)
{
    g_autofree char *own = rk_convenience_rewrite(inferior, expression, NULL);
    const RkInferiorThread *stopped = rk_inferior_find_thread(inferior, thread);
    return g_strdup_printf("%" PRIx64 " %d %s", stopped ? stopped->stopped_at.address : 0, kind,
                           own);
}

RkEvaluation *rk_hit_evaluation_begin(RkInferior *inferior, int thread, int level,
                                      RkEvaluationKind kind, const char *expression)
{
    // Its negation is a comparison, which gdb prints as true or false whatever the condition's
    // type.
    RkEvaluation evaluation = {inferior,
                               thread,
                               level,
                               kind,
                               kind == RK_EVALUATE_CONDITION ? rk_truth_negate(expression)
                                                             : g_strdup(expression),
                               .batch = rk_mi_batch_new()};
    evaluation.key = make_key(inferior, thread, kind, evaluation.expression);
    evaluation.text =
        level > 0 ? NULL : g_strdup(g_hash_table_lookup(get_prepared(inferior), evaluation.key));
    if (evaluation.text) {
        send_without_calls(&evaluation);
    }
    return g_memdup2(&evaluation, sizeof evaluation);
}

// The argument of an array function may need a call.
static void prepare(RkEvaluation *evaluation)
{
    RkInferior *inferior = evaluation->inferior;
    RkExpressionUse use = {inferior, evaluation->thread, evaluation->level, .forbids_calls = true};
    g_autoptr(GError) error = NULL;
    g_autofree char *text = rk_expression_prepare(&use, evaluation->expression, NULL);
    if (!text) {
        pause_others(inferior);
        use.forbids_calls = false;
        text = rk_expression_prepare(&use, evaluation->expression, &error);
    }
    if (!text) {
        rk_mi_batch_add_failure(evaluation->batch, rk_gdb_of(inferior), NULL, error->message);
        return;
    }
    evaluation->text =
        g_strconcat(evaluation->kind == RK_EVALUATE_PRINTF ? "printf " : "", text, NULL);
    // One address can have many callers.
    if (!use.is_fleeting && evaluation->level == 0) {
        g_hash_table_insert(get_prepared(inferior), g_strdup(evaluation->key),
                            g_strdup(evaluation->text));
    }
    send_without_calls(evaluation);
}

// Returns the start of a value that gdb has refused with @error, for its size.
static RkEvaluationResult preview(const RkEvaluation *evaluation, const char *error)
{
    RkEvaluationResult result = {g_strdup(error)};
    result.content = rk_gdb_read_content(evaluation->inferior, evaluation->thread, evaluation->text,
                                         RK_CONTENT_TRACED, &result.text);
    return result;
}

RkEvaluationResult rk_hit_evaluation_finish(RkEvaluation *evaluation)
{
    if (!evaluation->text) {
        prepare(evaluation);
    }
    g_free(evaluation->expression);
    g_free(evaluation->key);
    g_autofree RkEvaluation *owned = evaluation;
    g_autofree char *text = owned->text;
    g_autoptr(RkMiBatch) batch = owned->batch;
    rk_mi_batch_await(batch);
    const RkMiCall *call = batch->len > 0 ? batch->pdata[0] : NULL;
    if (!call || call->needs_calls) {
        g_hash_table_add(get_calling(owned->inferior), g_strdup(text));
        pause_others(owned->inferior);
        call = send(owned);
        rk_mi_batch_await(batch);
    }
    if (owned->kind == RK_EVALUATE_VALUE && rk_gdb_is_too_large(call->error)) {
        return preview(owned, call->error);
    }
    if (call->error) {
        return (RkEvaluationResult){.error = g_strdup(call->error),
                                    .lacks_name = g_str_has_prefix(call->error, "No symbol \"")};
    }
    const char *value = rk_mi_text(call->result, "value");
    if (owned->kind != RK_EVALUATE_VALUE) {
        return owned->kind == RK_EVALUATE_CONDITION
                   ? (RkEvaluationResult){.is_true = !rk_truth_parse(value)}
                   : (RkEvaluationResult){g_strdup(call->console->str)};
    }
    RkEvaluationResult result = {g_strdup(value)};
    result.content =
        rk_gdb_read_content(owned->inferior, owned->thread, text, RK_CONTENT_TRACED, &result.text);
    return result;
}

char *rk_hit_evaluation_find_negation(RkInferior *inferior, int thread, const char *condition)
{
    g_autofree char *negation = rk_truth_negate(condition),
                    *key = make_key(inferior, thread, RK_EVALUATE_CONDITION, negation);
    return g_strdup(g_hash_table_lookup(get_prepared(inferior), key));
}
