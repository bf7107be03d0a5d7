/* judgement.h: what the judge has found, as facts. */
#pragma once

#include "front_end/verdict/chain_evidence.h"
#include "front_end/verdict/rank_roles.h"
#include "front_end/verdict/wait_blame.h"

/** How the ranks stand to each other. */
typedef enum {
    RK_SHAPE_NONE, /* None was read, or the only one is outside MPI. */
    RK_SHAPE_KNOWN_WAITS,
    RK_SHAPE_GUESSED_WAITS, /* Only the stacks show that ranks wait. */
    RK_SHAPE_PROGRESS,
    RK_SHAPE_OUTLIERS, /* A few stand elsewhere than most, or stand still while the rest move. */
    RK_SHAPE_UNDECIDED,
    RK_SHAPE_STANDSTILL,  /* The job is overdue, and no wait explains that. */
    RK_SHAPE_PACE,        /* Its process groups complete operations as often as is usual for it. */
    RK_SHAPE_GROUP_WAITS, /* Ranks wait in operations of those, and no rank is known to be missing.
                           */
} RkShape;

typedef struct {
    RkVerdictKind kind; /* RK_VERDICT_NONE if there is nothing to say. */
    RkCertainty certainty;
    bool hangs; /* This is more than a slow moment. */
    RkRankSet *culprits;
    RkRankSet *victims; /* The other ranks that wait for the culprits, or in a cycle with them. */
    RkCause *cause;

    /* Between the ranks. */
    RkShape shape;
    bool shape_matters; /* It bears on the culprits. */
    RkBlame *blame;     /* Never NULL. */
    RkRankSet *stuck;   /* The ranks that nothing can release, if they have had the time to run. */
    bool has_proof;     /* They have, and no guess is needed. */
    RkOpenDoubt doubt;  /* Why a cycle of known waits has no stuck ranks. */

    /* Inside the culprits, or in their place. */
    GArray *chains;           /* RkChainEvidence */
    const RkStack *exception; /* With RK_VERDICT_EXCEPTION. */
    bool has_faulted;         /* A debugger holds the culprits at their faults. */
    const char *host;         /* That is lost, or that alone has all the culprits. */

    /* What the fields above point into. */
    RkJobGraph *job;
    RkRankRoles *roles; /* NULL unless the shape rests on the stacks alone. */
    RkMpiWaits *waits;
    RkRankThreads *threads;
} RkJudgement;
