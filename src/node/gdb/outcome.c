#include "node/gdb/outcome.h"

#include "common/base/scoped.h"
#include "node/gdb/frames.h"
#include "node/gdb/gpu.h"

static void outcome_free(gpointer data)
{
    RkOutcome *outcome = data;
    g_string_free(outcome->output, true);
    g_free(outcome->error);
    g_free(outcome);
}

GPtrArray *rk_outcomes_new(const GPtrArray *inferiors)
{
    GPtrArray *outcomes = g_ptr_array_new_with_free_func(outcome_free);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkOutcome outcome = {inferior, g_string_new(NULL)};
        g_ptr_array_add(outcomes, g_memdup2(&outcome, sizeof outcome));
    }
    return outcomes;
}

GPtrArray *rk_outcomes_list_sound(const GPtrArray *outcomes)
{
    GPtrArray *sound = g_ptr_array_new();
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (!outcome->error) {
            g_ptr_array_add(sound, outcome);
        }
    }
    return sound;
}

GPtrArray *rk_outcomes_list_inferiors(const GPtrArray *outcomes)
{
    GPtrArray *inferiors = g_ptr_array_new();
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        g_ptr_array_add(inferiors, outcome->inferior);
    }
    return inferiors;
}

void rk_outcome_fail(RkOutcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!outcome->error) {
        outcome->error = g_strdup_vprintf(format, arguments);
    }
    va_end(arguments);
}

void rk_outcome_take_call(RkOutcome *outcome, const RkMiCall *call)
{
    if (call->error) {
        rk_outcome_fail(outcome, "%s", call->error);
    } else {
        g_string_append(outcome->output, call->console->str);
    }
}

void rk_outcomes_answer(const GPtrArray *outcomes, RkAnswers *answers)
{
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        RkInferior *inferior = outcome->inferior;
        const GString *output = outcome->output;
        bool needs_break = outcome->error && output->len && !g_str_has_suffix(output->str, "\n");
        g_autofree char *text =
            g_strchomp(g_strconcat(output->str, needs_break ? "\n" : "", outcome->error, NULL));
        if (outcome->error || output->len > 0) {
            rk_inferior_answer(inferior, answers, outcome->error, "%s%s", text,
                               rk_gpu_explain_value(inferior, text));
        }
        if (outcome->has_moved) {
            rk_place_tell(inferior, answers);
        }
    }
}
