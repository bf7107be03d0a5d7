#include "node/gdb/hit_evaluation.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/gdb/convenience.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/resume.h"

struct RkEvaluation {
    RkInferior *inferior;
    int thread, level;
    RkEvaluationKind kind;
    char *text;
    RkMiBatch *batch; // Is empty if the expression is known to call a function.
};

static void clear_calling(void *state)
{
    g_clear_pointer((GHashTable **)state, g_hash_table_unref);
}

// The texts of the expressions that have needed a call. They are not tried without one again, since
// that would repeat any side effect that comes before the call.
static GHashTable *get_calling(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GHashTable *), clear_calling};
    GHashTable **texts = rk_inferior_part(inferior, &part);
    *texts = *texts ? *texts : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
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

RkEvaluation *rk_hit_evaluation_begin(RkInferior *inferior, int thread, int level,
                                      RkEvaluationKind kind, const char *expression)
{
    // Its negation is a comparison, which gdb prints as true or false whatever the condition's
    // type.
    g_autofree char *negated = kind == RK_EVALUATE_CONDITION ? rk_truth_negate(expression) : NULL,
                    *own = rk_convenience_rewrite(inferior, negated ? negated : expression, NULL);
    RkEvaluation evaluation = {inferior,
                               thread,
                               level,
                               kind,
                               g_strconcat(kind == RK_EVALUATE_PRINTF ? "printf " : "", own, NULL),
                               rk_mi_batch_new()};
    if (!g_hash_table_contains(get_calling(inferior), evaluation.text)) {
        rk_gdb_suspend_calls(rk_gdb_of(inferior), true);
        send(&evaluation);
        rk_gdb_suspend_calls(rk_gdb_of(inferior), false);
    }
    return g_memdup2(&evaluation, sizeof evaluation);
}

RkEvaluationResult rk_hit_evaluation_finish(RkEvaluation *evaluation)
{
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
    if (call->error) {
        return (RkEvaluationResult){.error = g_strdup(call->error)};
    }
    const char *value = rk_mi_text(call->result, "value");
    return owned->kind == RK_EVALUATE_CONDITION
               ? (RkEvaluationResult){.is_true = !rk_truth_parse(value)}
               : (RkEvaluationResult){
                     g_strdup(owned->kind == RK_EVALUATE_PRINTF ? call->console->str : value)};
}
