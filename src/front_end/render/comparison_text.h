/* comparison_text.h: the words for comparisons of two runs. The caller frees each result. */
#pragma once

#include "common/model/difference.h"
#include "common/model/labels.h"
#include "common/protocol/answers.h"
#include "front_end/compare/assertion.h"

/** The comments name what an RkComparisonNote's subject and detail are. */
typedef enum {
    RK_NOTE_POINTER,           /* The expression, and the path to its first pointer. */
    RK_NOTE_PRECISION,         /* The expression. */
    RK_NOTE_BREAKPOINT_ADVICE, /* The place, and the advice. */
    RK_NOTE_UNREPORTED_STATUS, /* The ranks, whose launch line has ended well. */

    /* The rest are about ranks that are left out, which makes a result incomplete. */
    RK_NOTE_EXTRA_RANKS,
    RK_NOTE_NO_PLACE, /* The place. */
    RK_NOTE_RERUN,
    RK_NOTE_LAUNCH_NOT_ENDED,
    RK_NOTE_UNKNOWN_END,
} RkComparisonNoteKind;

typedef struct {
    RkComparisonNoteKind kind;
    const char *app, *subject, *detail;
} RkComparisonNote;

/** Returns a clause. */
char *rk_comparison_note_describe(RkComparisonNote note);

/** Returns a clause on the files that both runs have written. @paths is not empty. */
char *rk_comparison_describe_shared_files(const GPtrArray *paths);

/**
 * Returns what ranks have done, to complete "rank 3 ...". @change is their last RkStateChange, or
 * NULL. With @is_at_place they have stopped where values are compared.
 */
char *rk_comparison_describe_ranks(const RkAnswer *change, bool is_at_place);

/** Returns "u[13] is 1.5 in rank 2, against 1.25; 3 of 100 elements differ; ...". */
char *rk_difference_describe(const RkDifference *difference);

/** Returns "of $run has 1.5", on one @side of @difference, whose application is @app. */
char *rk_difference_describe_side(const RkDifference *difference, size_t side, const char *app);

/** Returns the clause on one comparison of two values. */
char *rk_comparison_summarise_values(const RkDifference *difference, bool has_omissions);

/** Returns "at visit 7 of solve.c:88, u[13] is ...", or "the values were equal at 12 visits ...".
 */
char *rk_comparison_summarise_runs(const RkDifference *difference, const GArray *assertions,
                                   bool has_omissions);

/** These return whole lines for the prompt. */
char *rk_comparison_format_result(const RkDifference *difference, bool has_omissions,
                                  const char *summary);
char *rk_comparison_format_omission(const RkLabel *omitted);
char *rk_comparison_format_note(const char *clause);
char *rk_assertion_format_counts(const RkAssertion *assertion, size_t number);
