/* comparison_text.h: the words for comparisons of two runs. The caller frees each result. */
#pragma once

#include "common/model/difference.h"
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

typedef enum {
    RK_KEPT_FOR_AGAINST,
    RK_KEPT_FROM_KILLED,
    RK_KEPT_UNMOVED,
} RkKeptFilesReason;

/** Returns a clause that says why one run's versions of @paths are in @folder. */
char *rk_comparison_describe_kept_files(RkKeptFilesReason reason, const GPtrArray *paths,
                                        const char *folder);

/**
 * Returns what ranks have done, to complete "rank 3 ...". @change is their last RkStateChange, or
 * NULL. With @is_at_place they have stopped where values are compared.
 */
char *rk_comparison_describe_ranks(const RkAnswer *change, bool is_at_place);

/** Returns "u[13] is 1.5 in rank 2, against 1.25; 3 of 100 elements differ; ...". */
char *rk_difference_describe(const RkDifference *difference);

/** Returns a clause that begins with "; " on the suggested layouts of @difference, or "". */
char *rk_difference_describe_suggestion(const RkDifference *difference);

/** Returns "of $run has 1.5", on one @side of @difference, whose application is @app. */
char *rk_difference_describe_side(const RkDifference *difference, size_t side, const char *app);

/** Returns the clause on one comparison of two values. */
char *rk_comparison_summarise_values(const RkDifference *difference, bool has_omissions);

/** Returns "at visit 7 of solve.c:88, u[13] is ...", or "the values were equal at 12 visits ...".
 */
char *rk_comparison_summarise_runs(const RkDifference *difference, const GArray *assertions,
                                   bool has_omissions);

/** Returns a clause that begins with "; " on why optimised code may only seem to have @difference.
 */
const char *rk_difference_describe_doubt(const RkDifference *difference);

/** Says that a comparison ends after @n_visits, since the state @loss has put ranks out of reach.
 */
char *rk_comparison_describe_loss(uint32_t n_visits, const RkAnswer *loss);

/** Says that it ends after @n_visits, since both runs have had the same @failure. */
char *rk_comparison_describe_shared_failure(uint32_t n_visits, const RkDifference *failure);

/** Says why ranks have refused one of a comparison's breakpoints. */
char *rk_comparison_describe_refusal(const RkAnswer *refusal);

/** Says that @app never came to @location. @cause is an RkBreakpointStatus or an
 * RkBreakpointNeverHit that explains it, or NULL. */
char *rk_comparison_describe_unvisited(const char *app, const char *location,
                                       const RkAnswer *cause);

/** Returns a whole line for the prompt. */
char *rk_assertion_format_counts(const RkAssertion *assertion, size_t number);
