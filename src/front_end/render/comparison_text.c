#include "front_end/render/comparison_text.h"

#include "common/base/text.h"
#include "common/protocol/run_messages.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/breakpoint_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_NAMED_FILES = 3,
};

char *rk_comparison_note_describe(RkComparisonNote note)
{
    switch (note.kind) {
    case RK_NOTE_POINTER:
        return g_strdup_printf("the field %s of %s is not compared, nor is any other pointer in it",
                               note.detail, note.subject);
    case RK_NOTE_PRECISION:
        return g_strdup_printf(
            "%s has reals of two precisions, which are compared at the lower one", note.subject);
    case RK_NOTE_BREAKPOINT_ADVICE:
        return g_strdup_printf("%s in $%s: %.*s", note.subject, note.app,
                               (int)strlen(note.detail) - g_str_has_suffix(note.detail, "."),
                               note.detail);
    case RK_NOTE_UNREPORTED_STATUS:
        return g_strdup_printf("gdb did not report how %s of $%s ended; the launch line exited "
                               "with status 0",
                               note.subject, note.app);
    case RK_NOTE_EXTRA_RANKS:
        return g_strdup_printf("in $%s but not in the other run, and so not compared; a layout "
                               "matches runs of different sizes",
                               note.app);
    case RK_NOTE_NO_PLACE:
        return g_strdup_printf(
            "in $%s, no code was found for %s, so any visits went unseen; build with -g", note.app,
            note.subject);
    case RK_NOTE_RERUN:
    case RK_NOTE_LAUNCH_NOT_ENDED:
        return g_strdup_printf(
            "the launch line of $%s %s, and only the program's first run is compared", note.app,
            note.kind == RK_NOTE_RERUN ? "goes on to another run" : "had not ended");
    case RK_NOTE_UNKNOWN_END:
        return g_strdup_printf("in $%s, the exit status is unknown, so the run may have failed",
                               note.app);
    }
    g_assert_not_reached();
}

static char *list_files(const GPtrArray *paths)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(paths->len, MAX_NAMED_FILES); i++) {
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)paths->pdata[i]);
    }
    if (paths->len > MAX_NAMED_FILES) {
        g_string_append_printf(list, " and %u more", paths->len - MAX_NAMED_FILES);
    }
    return g_string_free(list, false);
}

char *rk_comparison_describe_shared_files(const GPtrArray *paths)
{
    g_autofree char *list = list_files(paths);
    return g_strdup_printf("both runs wrote the same file%s, %s, so each may have overwritten or "
                           "read the other's data; --workdir and --against-workdir give them "
                           "separate folders",
                           paths->len == 1 ? "" : "s", list);
}

char *rk_comparison_describe_kept_files(RkKeptFilesReason reason, const GPtrArray *paths,
                                        const char *folder)
{
    g_autofree char *list = list_files(paths);
    switch (reason) {
    case RK_KEPT_FOR_AGAINST:
        return g_strdup_printf("both runs wrote %s, each in a copy of its own; what $run wrote is "
                               "in its place, and what $against wrote is in %s",
                               list, folder);
    case RK_KEPT_FROM_KILLED:
        return g_strdup_printf("an earlier comparison was killed; what one of its runs wrote to %s "
                               "is now in %s",
                               list, folder);
    case RK_KEPT_UNMOVED:
        return g_strdup_printf("what one run wrote to %s could not be moved, and is still in %s",
                               list, folder);
    }
    g_assert_not_reached();
}

char *rk_comparison_describe_ranks(const RkAnswer *change, bool is_at_place)
{
    const RkStateChange *body = change ? rk_answer_as(change, &rk_state_change_schema) : NULL;
    const RkEnd *end = body ? body->end : NULL;
    if (!change || (body && body->state <= RK_RUNNING)) {
        return g_strdup("did not arrive");
    }
    if (is_at_place && body && body->stop) {
        const RkPlace *place = &body->stop->place;
        return g_strdup_printf("reached %s:%u", place->file ? rk_text_basename(place->file) : "?",
                               place->line);
    }
    if (end && end->reason == RK_END_UNKNOWN) {
        return g_strdup("had finished or failed, with an unknown exit status");
    }
    if (end && end->reason == RK_END_EXITED && end->status == 0) {
        return g_strdup("had finished");
    }
    g_autofree char *text = rk_answer_describe_briefly(change);
    if (end && (end->reason == RK_END_EXITED || end->reason == RK_END_SIGNAL)) {
        text[0] = g_ascii_tolower(text[0]);
        return g_steal_pointer(&text);
    }
    return g_strconcat("stopped: ", text, NULL);
}

static void append_ranks(GString *text, const char *before, const RkRankSet *ranks)
{
    g_autofree char *list = rk_rank_set_format(ranks);
    g_string_append_printf(text, "%srank%s %s", before, rk_rank_set_count(ranks) > 1 ? "s" : "",
                           list);
}

static void append_values(GString *text, const RkDifference *difference)
{
    const char *field = difference->field ? difference->field : "";
    if (difference->subscripts) {
        g_string_append_printf(text, "element %s%s of %s", difference->subscripts, field,
                               difference->expression[0]);
    } else {
        g_string_append_printf(text, "%s%s", difference->expression[0], field);
    }
    g_string_append_printf(text, " is %s", difference->value[0]);
    append_ranks(text, " in ", difference->ranks[0]);
    g_string_append_printf(text, ", against %s", difference->value[1]);
    if (!rk_rank_set_equal(difference->ranks[0], difference->ranks[1])) {
        append_ranks(text, " in ", difference->ranks[1]);
    }
}

static void append_extent(GString *text, const RkDifference *difference)
{
    if (difference->n_compared > 1) {
        g_string_append_printf(text, "; %" PRId64 " of %" PRId64 " elements differ%s",
                               difference->n_differing, difference->n_compared,
                               difference->n_differing == 1 ? "s" : "");
        if (!rk_rank_set_equal(difference->differing_ranks, difference->ranks[0])) {
            append_ranks(text, ", in ", difference->differing_ranks);
        }
    }
    if (difference->largest_error > 0) {
        char error[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(
            text, "; the %serror is %s", difference->n_differing > 1 ? "largest " : "",
            g_ascii_formatd(error, sizeof error, "%.3g", difference->largest_error));
    }
}

char *rk_difference_describe_suggestion(const RkDifference *difference)
{
    const char *own = difference->suggested_layout[0], *other = difference->suggested_layout[1];
    if (!own && !other) {
        return g_strdup("");
    }
    GString *text = g_string_new("; but all elements are equal with ");
    if (own) {
        g_string_append_printf(text, "the layout '%s'%s", own, other ? " and " : "");
    }
    if (other) {
        g_string_append_printf(text, "the layout '%s' for the other run", other);
    }
    return g_string_free(g_string_append(text, ", so the ranks may be numbered in that order"),
                         false);
}

char *rk_difference_describe(const RkDifference *difference)
{
    GString *text = g_string_new(NULL);
    if (difference->kind == RK_DIFFERENCE_VALUE) {
        append_values(text, difference);
        append_extent(text, difference);
        g_autofree char *suggestion = rk_difference_describe_suggestion(difference);
        g_string_append(text, suggestion);
    } else {
        append_ranks(text, "", difference->ranks[0]);
        g_string_append_printf(text, " %s", difference->value[0]);
        append_ranks(text, ", while in the other run ", difference->ranks[1]);
        g_string_append_printf(text, " %s", difference->value[1]);
    }
    return g_string_free(text, false);
}

char *rk_difference_describe_side(const RkDifference *difference, size_t side, const char *app)
{
    return g_strdup_printf("of $%s %s%s", app,
                           difference->kind == RK_DIFFERENCE_VALUE ? "has " : "",
                           difference->value[side]);
}

char *rk_comparison_summarise_values(const RkDifference *difference, bool has_omissions)
{
    return difference->kind ? rk_difference_describe(difference)
           : has_omissions  ? g_strdup("what could be compared shows no difference")
                            : g_strdup_printf("%" PRId64 " element%s", difference->n_compared,
                                             difference->n_compared == 1 ? "" : "s");
}

char *rk_comparison_summarise_runs(const RkDifference *difference, const GArray *assertions,
                                   bool has_omissions)
{
    if (difference->kind) {
        g_autofree char *what = rk_difference_describe(difference);
        return g_strdup_printf("at visit %u of %s, %s", difference->visit, difference->at[0], what);
    }
    GString *text = g_string_new(has_omissions ? "what could be compared showed no difference at"
                                               : "the values were equal at");
    bool has_failed = false;
    for (size_t i = 0; i < assertions->len; i++) {
        const RkAssertion *assertion = rk_assertion_at(assertions, i);
        has_failed |= assertion->n_failed > 0;
        if (rk_assertions_find_place(assertions, i) == i) {
            g_string_append_printf(text, "%s %u visit%s of %s", i ? " and" : "",
                                   assertion->n_visits, assertion->n_visits == 1 ? "" : "s",
                                   assertion->at[0]);
        }
    }
    g_string_append(text, has_failed ? ", but for the differences that were shown before" : "");
    return g_string_free(text, false);
}

const char *rk_difference_describe_doubt(const RkDifference *difference)
{
    return difference->kind == RK_DIFFERENCE_VALUE
               ? "; but the code there is optimised, which can move an assignment past a line, so "
                 "check at a later call or with -O0"
               : "; but the code there is optimised, which can merge or repeat the visits of a "
                 "line, so check at a call or with -O0";
}

char *rk_comparison_describe_loss(uint32_t n_visits, const RkAnswer *loss)
{
    g_autofree char *reason = rk_answer_describe(loss);
    return g_strdup_printf("nothing differed in %u visits, but then in $%s: %s", n_visits,
                           loss->app, reason);
}

char *rk_comparison_describe_shared_failure(uint32_t n_visits, const RkDifference *failure)
{
    g_autofree char *what = rk_difference_describe(failure);
    bool has_failed = failure->kind == RK_DIFFERENCE_EXIT || failure->kind == RK_DIFFERENCE_CRASH;
    return g_strdup_printf(
        "nothing differed in %u visits, but then both runs went wrong: %s.%s", n_visits, what,
        has_failed ? "" : " With a layout, all ranks must visit each place together.");
}

char *rk_comparison_describe_refusal(const RkAnswer *refusal)
{
    g_autofree char *reason = rk_answer_describe(refusal);
    return g_strdup_printf("in $%s: %s", refusal->app, g_strdelimit(reason, "\n", ' '));
}

char *rk_comparison_describe_unvisited(const char *app, const char *location, const RkAnswer *cause)
{
    const RkBreakpointNeverHit *never_hit =
        cause ? rk_answer_as(cause, &rk_breakpoint_never_hit_schema) : NULL;
    const RkBreakpointStatus *status =
        cause ? rk_answer_as(cause, &rk_breakpoint_status_schema) : NULL;
    g_autofree char *advice = never_hit ? rk_breakpoint_never_hit_advice(never_hit)
                              : status  ? rk_breakpoint_status_advice(status)
                                        : NULL;
    return g_strdup_printf("$%s never reached %s, so nothing was compared there.%s%s", app,
                           location, advice ? " " : "",
                           advice ? g_strdelimit(advice, "\n", ' ') : "");
}

char *rk_assertion_format_counts(const RkAssertion *assertion, size_t number)
{
    g_autofree char *incomplete = g_strdup_printf(", %u incomplete", assertion->n_incomplete);
    return g_strdup_printf("%zu  %s at %s: %u passed, %u failed%s", number,
                           assertion->expression[0], assertion->at[0],
                           assertion->n_visits - assertion->n_failed - assertion->n_incomplete,
                           assertion->n_failed, assertion->n_incomplete ? incomplete : "");
}
