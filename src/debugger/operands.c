#include "debugger/operands.h"

#include "base/error.h"
#include "base/scoped.h"
#include "base/text.h"
#include "debugger/pieces.h"
#include "doctor/paths.h"

#define ENTRY_PATIENCE_US G_TIME_SPAN_MINUTE

void rk_notes_add(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find(notes, rk_text_intern(text), NULL)) {
        g_ptr_array_add(notes, (gpointer)rk_text_intern(text));
    }
}

static RkValue make_value(const RkOperand *operand, const GArray *pieces, GPtrArray *notes)
{
    const RkPiece *first = (const RkPiece *)pieces->data;
    if (first->shape->skipped) {
        rk_notes_add(notes,
                     "the field %s of %s is not compared, nor is any other pointer, union, bit "
                     "field or container in it",
                     first->shape->skipped, operand->expression);
    }
    bool has_characters = first->shape->text && g_str_has_suffix(first->shape->type, "]");
    RK_FOREACH_VALUE (const RkLeaf, leaf, first->shape->leaves) {
        has_characters |= !first->shape->is_fortran && g_str_equal(leaf->kind, "text");
    }
    if (has_characters) {
        rk_notes_add(notes,
                     "in %s, an array of char is compared only up to its first NUL; for all its "
                     "bytes write it as a[0]@n",
                     operand->expression);
    }
    return (RkValue){first, pieces->len, operand->layout, rk_pieces_reader(operand->app, first)};
}

static RkSelection *select_at_headings(const RkPart *part)
{
    RkSelection *found = rk_selection_new();
    RK_FOREACH (const RkAnswer, state, part->app->states->items) {
        if (rk_text_matches(state->state, "stopped") && rk_path_is_fortran(state->file) &&
            g_regex_match_simple("\\n\\d+  (?!end)[^!'\"]*\\b(subroutine|function) +\\w",
                                 state->text, G_REGEX_CASELESS, 0)) {
            g_autoptr(RkRankSet) ranks = rk_rank_set_copy(state->ranks);
            rk_rank_set_keep(ranks, part->ranks);
            rk_selection_add(found, part->app, ranks);
        }
    }
    return found;
}

void rk_enter_procedures(RkDebugger *debugger, const RkPart *part)
{
    g_autoptr(RkSelection) ranks = select_at_headings(part);
    if (ranks->len == 0) {
        return;
    }
    g_autoptr(RkAnswers) unheard = rk_answers_new();
    rk_debugger_resume(debugger, ranks, "next", "", unheard);
    int64_t deadline_us = g_get_monotonic_time() + ENTRY_PATIENCE_US;
    while (rk_selection_has_running(ranks) && !debugger->is_interrupted && !debugger->is_over &&
           g_get_monotonic_time() < deadline_us) {
        rk_debugger_poll(debugger, -1, deadline_us);
    }
}

bool rk_operands_compare(const RkOperand operands[2], RkTolerance tolerance,
                         RkDifference *difference, GPtrArray *notes, GError **error)
{
    g_autoptr(GArray) ours =
        rk_pieces_fetch(operands[0].app, operands[0].ranks, operands[0].expression, error);
    g_autoptr(GArray) theirs =
        ours ? rk_pieces_fetch(operands[1].app, operands[1].ranks, operands[1].expression, error)
             : NULL;
    if (!theirs || !rk_values_compare((RkValue[]){make_value(&operands[0], ours, notes),
                                                  make_value(&operands[1], theirs, notes)},
                                      tolerance, difference, error)) {
        g_prefix_error(error, "%s cannot be compared: ", operands[0].expression);
        return false;
    }
    for (size_t side = 0; side < 2; side++) {
        difference->expression[side] = rk_text_intern(operands[side].expression);
    }
    return true;
}
