#include "node/backend/command_outcome.h"

#include "common/base/scoped.h"

#include <string.h>

static void outcome_free(gpointer data)
{
    RkOutcome *outcome = data;
    rk_schema_clear(&rk_command_output_schema, &outcome->printed);
    g_free(outcome);
}

GPtrArray *rk_outcomes_new(const GPtrArray *inferiors)
{
    GPtrArray *outcomes = g_ptr_array_new_with_free_func(outcome_free);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkOutcome outcome = {inferior};
        g_ptr_array_add(outcomes, g_memdup2(&outcome, sizeof outcome));
    }
    return outcomes;
}

GPtrArray *rk_outcomes_list_sound(const GPtrArray *outcomes)
{
    GPtrArray *sound = g_ptr_array_new();
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (!outcome->has_failed) {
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

static void append(GPtrArray **list, const RkCommandRemark *remark)
{
    RkCommandRemark *copy = rk_schema_list_add(&rk_command_remark_schema, list);
    *copy = *remark;
    copy->subject = g_strdup(remark->subject);
}

void rk_outcome_print(RkOutcome *outcome, const char *text)
{
    rk_outcome_remark(outcome, rk_remark(RK_REMARK_TEXT, text));
}

void rk_outcome_remark(RkOutcome *outcome, RkCommandRemark remark)
{
    if (remark.kind != RK_REMARK_TEXT || *remark.subject) {
        append(&outcome->printed.output, &remark);
        outcome->n_bytes += remark.kind == RK_REMARK_TEXT ? strlen(remark.subject) : 0;
    }
}

void rk_outcome_note(RkOutcome *outcome, RkCommandRemark note)
{
    append(&outcome->printed.notes, &note);
}

void rk_outcome_fail(RkOutcome *outcome, RkCommandRemark cause)
{
    if (outcome && !outcome->has_failed) {
        outcome->has_failed = true;
        rk_outcome_note(outcome, cause);
    }
}

void rk_outcomes_fail(const GPtrArray *outcomes, RkCommandRemark cause)
{
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        rk_outcome_fail(outcome, cause);
    }
}

const RkCommandRemark *rk_outcome_cause(const RkOutcome *outcome)
{
    return outcome->printed.notes->pdata[0];
}

char *rk_outcome_join_text(const RkOutcome *outcome)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < rk_list_length(outcome->printed.output); i++) {
        const RkCommandRemark *piece = outcome->printed.output->pdata[i];
        g_string_append(text, piece->kind == RK_REMARK_TEXT ? piece->subject : "");
    }
    if (outcome->has_failed && rk_outcome_cause(outcome)->kind == RK_REMARK_TEXT) {
        bool is_mid_line = text->len > 0 && text->str[text->len - 1] != '\n';
        g_string_append_printf(text, "%s%s", is_mid_line ? "\n" : "",
                               rk_outcome_cause(outcome)->subject);
    }
    return g_string_free(text, false);
}

static bool is_all_text(const GPtrArray *remarks)
{
    for (size_t i = 0; i < rk_list_length(remarks); i++) {
        if (((const RkCommandRemark *)remarks->pdata[i])->kind != RK_REMARK_TEXT) {
            return false;
        }
    }
    return true;
}

bool rk_outcome_is_plain(const RkOutcome *outcome)
{
    return is_all_text(outcome->printed.output) && is_all_text(outcome->printed.notes);
}
