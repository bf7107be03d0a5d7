/* verdict.h: the conclusion of a report. Strings are interned. */
#pragma once

#include "common/base/rank_set.h"
#include "common/model/cause.h"
#include "common/model/frame.h"

/** Some ranks, what they do, and where in the user's code. */
typedef struct {
    RkRankSet *ranks;
    const char *text; /* Completes "rank 3 ...", such as "waits in MPI_Recv". NULL in a culprit. */
    RkFrame place;    /* All zero if unknown. */
} RkParty;

/** What a verdict has found. docs/reference/report.md explains each. */
typedef enum {
    RK_VERDICT_NONE,
    RK_VERDICT_DEADLOCK,
    RK_VERDICT_STALL,
    RK_VERDICT_IMBALANCE,
    RK_VERDICT_OUTLIER,
    RK_VERDICT_PROGRESS,
    RK_VERDICT_UNDECIDED,
    RK_VERDICT_LOST_NODE,

    /* The results of a comparison. */
    RK_VERDICT_DIFFERENCE,
    RK_VERDICT_NO_DIFFERENCE,
    RK_VERDICT_INCOMPLETE,

    /* The kinds of failure. */
    RK_VERDICT_SIGNAL,
    RK_VERDICT_STACK_OVERFLOW,
    RK_VERDICT_ASSERTION,
    RK_VERDICT_EXCEPTION,
    RK_VERDICT_GPU_FAULT,
    RK_VERDICT_MPI_ABORT,
    RK_VERDICT_MPI_ERROR,
    RK_VERDICT_EXIT,
    RK_VERDICT_KILLED,
    RK_VERDICT_OUT_OF_MEMORY,
    RK_VERDICT_TERMINATED,
} RkVerdictKind;

extern const RkEnum rk_verdict_kind_enum;

static inline const char *rk_verdict_kind_name(RkVerdictKind kind)
{
    return rk_enum_name(&rk_verdict_kind_enum, kind);
}

typedef struct {
    RkVerdictKind kind;
    RkCertainty certainty;
    const char *summary; /* Whole sentences. */
    const char *advice;  /* What to try next, or NULL. */
    const char *host;    /* The node that is the suspect, or NULL. */
    RkCause *cause;      /* Owned; or NULL. */
    GPtrArray *culprits; /* RkParty, one per place. */
    GPtrArray *details;  /* RkParty: the evidence, culprits first. */
} RkVerdict;

/** The summary's first letter is made a capital. */
RkVerdict *rk_verdict_new(RkVerdictKind kind, RkCertainty certainty, const char *summary_format,
                          ...) G_GNUC_PRINTF(3, 4);
void rk_verdict_free(RkVerdict *verdict);

/** Both add to an entry with the same text and place, if there is one; but a culprit's detail
 * stays apart from another rank's. @place may be NULL. */
void rk_verdict_add_culprit(RkVerdict *verdict, const RkRankSet *ranks, const RkFrame *place);
void rk_verdict_add_detail(RkVerdict *verdict, const RkRankSet *ranks, const char *text,
                           const RkFrame *place);

/** Returns the ranks of all culprits. @verdict may be NULL. */
RkRankSet *rk_verdict_culprit_ranks(const RkVerdict *verdict);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkVerdict, rk_verdict_free)
