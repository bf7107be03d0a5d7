/* report.h: all that is known of a job at one time. A node's part and the whole job's are the same
 * type, so parts merge into parts. Strings are interned. */
#pragma once

#include "common/model/chain.h"
#include "common/model/clue.h"
#include "common/model/difference.h"
#include "common/model/envelope.h"
#include "common/model/failure.h"
#include "common/model/finding.h"
#include "common/model/labels.h"
#include "common/model/memory_history.h"
#include "common/model/pending.h"
#include "common/model/rank_ledger.h"
#include "common/model/stack.h"
#include "common/model/thread_wait.h"
#include "common/model/variables.h"
#include "common/model/verdict.h"

/** A job's last known state. docs/reference/report.md explains each. */
typedef enum {
    RK_OUTCOME_NONE,
    RK_OUTCOME_RUNNING,
    RK_OUTCOME_HANG,
    RK_OUTCOME_CRASH,
    RK_OUTCOME_KILLED,
    RK_OUTCOME_EXIT,
    RK_OUTCOME_FINISHED,
} RkJobOutcome;

extern const RkEnum rk_job_outcome_enum;

static inline const char *rk_job_outcome_name(RkJobOutcome outcome)
{
    return rk_enum_name(&rk_job_outcome_enum, outcome);
}

/** Which job a report is on, and when it was made. What is not known is NULL. */
typedef struct {
    const char *launch;  /* The launch line; see node/launchers/launch_line.h. */
    const char *against; /* In a comparison, the other run's. */
    const char *command; /* One rank's command line, where the launch line is not known. */
    const char *date;    /* Local time with its offset, as in "2025-03-01T14:07:00+01:00". */
} RkReportOrigin;

/** Returns the present time, in the form of an RkReportOrigin's date. */
const char *rk_report_date_now(void);

typedef struct {
    RkJobOutcome outcome;
    RkReportOrigin origin;
    const char *launcher;  /* "Open MPI", or NULL for a plain process tree. */
    uint32_t size;         /* Ranks in the job, read or not. */
    RkVerdict *verdict;    /* NULL where there is nothing to say. */
    GPtrArray *stacks;     /* RkStack, all distinct. Add with rk_report_add_stack(). */
    GPtrArray *tasks;      /* Likewise those of asyncio's tasks, on which no verdict rests. */
    GArray *failures;      /* RkFailure, the first one first where the order is known. */
    GArray *memory;        /* RkRankMemory, if a rank got SIGKILL. */
    GArray *variables;     /* RkFrameVariables, of the culprits. */
    GPtrArray *clues;      /* RkClue. Add with rk_clue_add(). */
    GArray *envelopes;     /* RkEnvelope, of the point-to-point calls that the stacks are in. */
    RkLabels *collectives; /* The text is the communicator of the call at rk_envelope_site(). */
    RkLabels *hosts;       /* The text is the host's name. */
    RkLabels *unreached;   /* The text explains the cause and gives the remedy. */
    RkLabels *notes;       /* What else limits the result. */
    RkThreadWaits *thread_waits;
    GPtrArray *chains; /* RkChain, drawn from those. */
    GArray *pending;   /* RkPending. Like the verdict, these two are the whole job's. */
    GArray *waits;     /* RkWaitEdge */
    /* RkRankLedger, read with the stacks, of which only the rank, the size, the sites and what
     * concerns process groups are filled. They serve the verdict, and are not saved. */
    GPtrArray *group_records;

    const char *subject;               /* What `rankle doctor` has examined; NULL for a job. */
    GArray *findings, *builds, *facts; /* See finding.h. */
    const char *checker;               /* The tools whose logs it merges; else NULL. */
    RkRankSet *checked;                /* The ranks that they ran on. */
    GArray *noise;                     /* RkFinding */
    GArray *histories;                 /* RkMemoryHistory, from the tool heap. */

    bool is_comparison;
    RkDifference difference; /* Of that. */

    uint32_t samples;    /* How many samples were taken. The stacks are the last one's. */
    int64_t interval_us; /* The time between them. */
    RkRankSet *moving;   /* Ranks seen in more than one place. */

    GHashTable *stack_index;
} RkReport;

RkReport *rk_report_new(void);
void rk_report_free(RkReport *report);

/** Takes @stack, and merges it into an equal one if there is one. */
void rk_report_add_stack(RkReport *report, RkStack *stack);

/** Adds @envelope. A collective's is kept once for all the ranks that have the same. */
void rk_report_add_envelope(RkReport *report, const RkEnvelope *envelope);

/** Adds what @part found to @report. Outcome and verdict, which are the whole job's, stay. */
void rk_report_merge(RkReport *report, const RkReport *part);

/** Puts hosts, unreached ranks, stacks and envelopes in an order that does not depend on the order
 * of their arrival.
 */
void rk_report_sort(RkReport *report);

/** Returns the ranks that have a stack of their own, not only a child's. */
RkRankSet *rk_report_ranks_read(const RkReport *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkReport, rk_report_free)
