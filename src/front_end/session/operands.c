#include "front_end/session/operands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/compare/rank_orders.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/resuming.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/slice_origins.h"
#include "front_end/session/value_bytes.h"
#include "node/doctor/paths.h"

#include <inttypes.h>

#define ENTRY_PATIENCE_US G_TIME_SPAN_MINUTE

// Returns the path of the first pointer in @shape, or NULL.
static char *find_pointer(const RkShape *shape)
{
    char *path = g_strdup(shape->pointer);
    for (size_t i = 0; !path && i < rk_list_length(shape->parts); i++) {
        const RkShape *part = shape->parts->pdata[i];
        g_autofree char *inner = find_pointer(part);
        path = inner ? g_strconcat(part->name ? part->name : "", inner, NULL) : NULL;
    }
    return path;
}

// Where the omissions of one operand go.
typedef struct {
    const RkOperand *operand;
    GPtrArray *omitted;
} OmissionSink;

static void take_omission(uint32_t rank, const char *path, const RkOmission *omission, void *data)
{
    const OmissionSink *sink = data;
    rk_omitted_add_part(sink->omitted, rank, sink->operand->expression, path, omission);
}

static RkComparedValue make_value(OmissionSink *sink, const GArray *rank_values, GPtrArray *notes)
{
    const RkOperand *operand = sink->operand;
    RK_FOREACH_VALUE (const RkRankValue, rank_value, rank_values) {
        g_autofree char *pointer = find_pointer(rank_value->shape);
        if (pointer) {
            rk_notes_add_note(notes,
                              (RkComparisonNote){RK_NOTE_POINTER, .subject = operand->expression,
                                                 .detail = pointer});
            break;
        }
    }
    const RkRankValue *first = (const RkRankValue *)rank_values->data;
    return (RkComparedValue){first,           rank_values->len,
                             operand->layout, rk_rank_values_reader(operand->app, first),
                             take_omission,   sink};
}

static bool differ_in_precision(const RkShape *ours, const RkShape *theirs)
{
    bool is_so = rk_elements_differ_in_precision((const RkShape *[]){ours, theirs});
    for (size_t i = 0; i < MIN(rk_list_length(ours->parts), rk_list_length(theirs->parts)); i++) {
        is_so |= differ_in_precision(ours->parts->pdata[i], theirs->parts->pdata[i]);
    }
    return is_so;
}

static bool is_procedure_heading(const RkPlace *place)
{
    return rk_path_is_fortran(place->file) && place->source &&
           g_regex_match_simple("^\\s*+(?!end)[^!'\"]*\\b(subroutine|function) +\\w", place->source,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static RkSelection *select_at_headings(const RkAppRanks *part)
{
    RkSelection *found = rk_selection_new();
    RK_FOREACH (const RkAnswer, state, part->app->states->items) {
        const RkStateChange *change = rk_answer_as(state, &rk_state_change_schema);
        if (change && change->stop && is_procedure_heading(&change->stop->place)) {
            g_autoptr(RkRankSet) ranks = rk_rank_set_copy(state->ranks);
            rk_rank_set_keep(ranks, part->ranks);
            rk_selection_add(found, part->app, ranks);
        }
    }
    return found;
}

void rk_enter_procedures(RkSession *session, const RkAppRanks *part)
{
    g_autoptr(RkSelection) ranks = select_at_headings(part);
    if (ranks->len == 0) {
        return;
    }
    g_autoptr(RkAnswers) ignored = rk_answers_new();
    rk_resume_ranks(session, ranks, &(RkResume){RK_RESUME_NEXT}, ignored);
    int64_t deadline_us = g_get_monotonic_time() + ENTRY_PATIENCE_US;
    while (rk_selection_has_running(ranks) && !rk_session_is_cancelled(session) &&
           g_get_monotonic_time() < deadline_us) {
        rk_session_wait(session, deadline_us);
    }
}

// If the blocks are uneven, a wrong order shows as local arrays that do not fit the layout.
static bool compare_values(const RkComparedValue values[2], RkTolerance tolerance,
                           RkDifference *difference, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool ok = rk_values_compare(values, tolerance, difference, &failure);
    if (ok ? difference->kind == RK_DIFFERENCE_VALUE : failure->code == RK_ERROR_USAGE) {
        rk_rank_orders_find_equal(values, tolerance, difference->suggested_layout);
    }
    g_autofree char *suggestion = rk_difference_describe_suggestion(difference);
    return ok || rk_fail(error, failure->code, "%s%s", failure->message, suggestion);
}

static GArray *fetch(const RkOperand *operand, GError **error)
{
    RkAppRanks part = {operand->app, (RkRankSet *)operand->ranks, operand->threads};
    RkShapeRequest request = {(char *)operand->expression, operand->is_read_only};
    return rk_rank_values_fetch(&part, request, error);
}

static void number_by_origin(const RkOperand *operand, const GArray *rank_values,
                             RkDifference *difference)
{
    uint32_t rank = rk_rank_set_next(difference->ranks[0], 0);
    const RkShape *shape = NULL;
    RK_FOREACH_VALUE (const RkRankValue, rank_value, rank_values) {
        shape = rank_value->rank == rank ? rank_value->shape : shape;
    }
    // The numbers are at the odd positions.
    g_auto(GStrv) parts = g_regex_split_simple("(-?\\d+)", difference->subscripts, 0, 0);
    size_t n_axes = g_strv_length(parts) / 2;
    if (!shape || rk_shape_n_axes(shape) != n_axes) {
        return;
    }
    g_autoptr(RkSelection) ranks = rk_selection_new();
    RkAppRanks part = {operand->app, (RkRankSet *)operand->ranks, operand->threads};
    rk_selection_add_part(ranks, &part, difference->ranks[0]);
    g_autoptr(RkSliceOrigins) origins = rk_slice_origins_read(
        operand->app->session, ranks, operand->expression, shape->is_fortran, n_axes);
    for (size_t axis = 0; axis < n_axes; axis++) {
        RkSliceStart origin;
        if (rk_slice_origins_find(origins, operand->app->name, rank, axis, &origin)) {
            g_autofree char *old = parts[2 * axis + 1];
            int64_t position = g_ascii_strtoll(old, NULL, 10) -
                               (shape->is_fortran ? rk_shape_axis(shape, axis)->lower : 0);
            parts[2 * axis + 1] =
                g_strdup_printf("%" PRId64, origin.first + origin.step * position);
        }
    }
    rk_difference_set(&difference->subscripts, g_strjoinv("", parts));
}

bool rk_operands_compare(const RkOperand operands[2], RkTolerance tolerance,
                         RkDifference *difference, GPtrArray *omitted, GPtrArray *notes,
                         GError **error)
{
    g_autoptr(GArray) ours = fetch(&operands[0], error);
    g_autoptr(GArray) theirs = ours ? fetch(&operands[1], error) : NULL;
    OmissionSink sinks[] = {{&operands[0], omitted}, {&operands[1], omitted}};
    if (!theirs || !compare_values((RkComparedValue[]){make_value(&sinks[0], ours, notes),
                                                       make_value(&sinks[1], theirs, notes)},
                                   tolerance, difference, error)) {
        g_prefix_error(error, "%s cannot be compared: ", operands[0].expression);
        return false;
    }
    if (differ_in_precision(((RkRankValue *)ours->data)->shape,
                            ((RkRankValue *)theirs->data)->shape)) {
        rk_notes_add_note(notes,
                          (RkComparisonNote){RK_NOTE_PRECISION, .subject = operands[0].expression});
    }
    if (difference->subscripts && !operands[0].layout.n_axes && !operands[1].layout.n_axes) {
        number_by_origin(&operands[0], ours, difference);
    }
    for (size_t side = 0; side < 2; side++) {
        rk_difference_set(&difference->expression[side], g_strdup(operands[side].expression));
    }
    return true;
}
