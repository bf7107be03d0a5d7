#include "debugger/operands.h"

#include "base/error.h"
#include "base/scoped.h"
#include "base/text.h"
#include "debugger/expressions.h"
#include "doctor/paths.h"
#include "target/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    LOCAL_GAP_BYTES = 4096,
    REMOTE_GAP_BYTES = 1 << 16,
};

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

static bool is_here(const RkApp *app, uint32_t rank)
{
    const RkRankSet *here = g_hash_table_lookup(app->placement, app->watch->fleet->home);
    return here && rk_rank_set_contains(here, rank);
}

// Through an agent, the bytes travel as text.
static bool read_piece(const RkPiece *piece, uint64_t address, void *bytes, size_t size, void *app,
                       GError **error)
{
    if (piece->shape->pid && is_here(app, piece->rank) &&
        rk_memory_read_once(piece->shape->pid, address, bytes, size)) {
        return true;
    }
    g_autoptr(RkRankSet) rank = rk_rank_set_new_single(piece->rank);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_app_steer(app, rank,
                 json_pack("{s:s, s:s*, s:o, s:I}", "op", "read", "argument", piece->shape->space,
                           "text", json_sprintf("%" PRIu64, address), "number", (json_int_t)size),
                 answers);
    RkAnswer *answer = answers->items->len ? answers->items->pdata[0] : NULL;
    gsize length = 0;
    g_autofree guchar *decoded =
        answer && !answer->error ? g_base64_decode(answer->text, &length) : NULL;
    if (!decoded || length != size) {
        return rk_fail(error, RK_ERROR_TARGET, "in rank %u of $%s, %s", piece->rank,
                       ((RkApp *)app)->name,
                       answer && answer->error ? answer->text : "no memory came");
    }
    memcpy(bytes, decoded, size);
    return true;
}

static void piece_clear(gpointer piece)
{
    rk_shape_free((RkShape *)((RkPiece *)piece)->shape);
}

static int compare_pieces(gconstpointer a, gconstpointer b)
{
    return (int)((const RkPiece *)a)->rank - (int)((const RkPiece *)b)->rank;
}

static GArray *fetch_pieces(const RkOperand *operand, GError **error)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    g_autofree char *expression = rk_expression_rewrite(operand->expression);
    rk_app_steer(operand->app, operand->ranks,
                 json_pack("{s:s, s:s}", "op", "shape", "text", expression), answers);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(RkPiece));
    g_array_set_clear_func(pieces, piece_clear);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->error) {
            g_autofree char *who = rk_rank_set_describe(answer->ranks);
            g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "in %s of $%s: %s", who,
                        operand->app->name, answer->text);
            return NULL;
        }
        RK_FOREACH_RANK (rank, answer->ranks) {
            RkPiece piece = {rank, rk_shape_decode(answer->text, error)};
            if (!piece.shape) {
                return NULL;
            }
            g_array_append_val(pieces, piece);
        }
    }
    if (pieces->len < MAX(rk_rank_set_count(operand->ranks), 1)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "not all those ranks of $%s are stopped",
                    operand->app->name);
        return NULL;
    }
    g_array_sort(pieces, compare_pieces);
    return g_steal_pointer(&pieces);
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
    bool is_local =
        is_here(operand->app, first->rank) && operand->app->watch->fleet->nodes->len == 1;
    return (RkValue){first,
                     pieces->len,
                     operand->layout,
                     {read_piece, operand->app, is_local ? LOCAL_GAP_BYTES : REMOTE_GAP_BYTES}};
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
    rk_debugger_steer(debugger, ranks, json_pack("{s:s, s:s}", "op", "resume", "text", "next"),
                      unheard);
    for (bool runs = true; runs && !debugger->is_interrupted && !debugger->is_over;) {
        g_autoptr(RkSelection) running = rk_selection_in(ranks, "running");
        runs = running->len > 0;
        rk_debugger_poll(debugger, -1, runs ? INT64_MAX : 0);
    }
}

bool rk_operands_compare(const RkOperand operands[2], RkTolerance tolerance,
                         RkDifference *difference, GPtrArray *notes, GError **error)
{
    g_autoptr(GArray) ours = fetch_pieces(&operands[0], error);
    g_autoptr(GArray) theirs = ours ? fetch_pieces(&operands[1], error) : NULL;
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
