/* traced_job.h: the ranks of one MPI job, as far as their traces have been read. */
#pragma once

#include "common/base/rank_set.h"
#include "front_end/matching/mistakes.h"
#include "front_end/matching/trace_reader.h"

typedef struct RkTracedJob RkTracedJob;

/** Why a rank's calls are no longer matched with those of others. */
typedef enum {
    RK_TRACED_WHOLLY,
    RK_TRACED_TO_FAILED_CALL,
    RK_TRACED_TO_SESSION,
    RK_TRACED_TO_BREAK,
    RK_TRACED_TO_OVERLOAD,
    RK_TRACED_WITHOUT_PEER, /* It is set only after the matching. */
} RkTraceGap;

typedef struct {
    char *stem; /* The name of its logs, less an ending. */
    RkTraceReader reader;
    GHashTable *sites; /* From its own numbers to RkCallSites. */
    RkMistakes mistakes;
    GArray *provisional; /* RkMpiMistake */

    RkTracedJob *job; /* NULL before MPI_Init. */
    int rank;
    GHashTable *memberships; /* From a context's id; see collective_matcher.c. */
    GHashTable *operations;  /* From their numbers, those that are not done. */
    uint64_t last_operation;
    int n_open_wildcards;
    const RkCallSite *finalize; /* Set unless the rank has begun an operation since. */
    const RkCallSite *exited;   /* MPI_Init. A library's destructor may yet call MPI_Finalize. */
    bool is_unordered;
    RkTraceGap gap;

    /* See standstill.c. */
    int pid;                         /* On its own host. */
    const RkCallSite *stuck_at;      /* In a job that is deadlocked. */
    const RkCallSite *waits_for_any; /* The MPI_Waitany or MPI_Waitsome that it is in. */
    bool waits_for_receive;          /* That call has only receives. */
    bool is_not_alone, waits_for_more, is_closed;

    /* See replay.c. */
    GQueue waits;
    GQueue borrowed; /* Waits that have passed only since MPI buffered, on an uncertain course. */
    uint64_t stalled_in;
    bool is_on_path;
} RkTracedRank;

struct RkTracedJob {
    const char *key; /* Interned. */
    int size;
    RkTracedRank **ranks;     /* Each is NULL until its trace is seen. */
    const RkRankSet *checked; /* NULL for all. */
    GHashTable *channels, *contexts;
    size_t n_unmatched;
    uint64_t n_replays, n_records;
    bool is_deadlocked; /* That was proven while it ran. */
};

typedef struct RkRound RkRound;

/** A send, a receive or a rank's part in a collective. It is an rc box of GLib's. */
typedef struct {
    RkTracedRank *owner;
    uint64_t number, context;
    const RkCallSite *site;
    int peer, tag;  /* A wildcard is replaced once it is known what the receive has got. */
    unsigned flags; /* RkTraceFlag */
    bool has_wildcard;
    bool is_probe;   /* It takes no message, and so matters only if it never returns. */
    bool is_certain; /* Of a receive: it can no longer be cancelled. */
    bool is_awaited, is_done;
    bool is_settled;  /* It is not matched, and waits for no one. */
    uint64_t partner; /* The peer's operation, once they are matched. */
    RkTraceData *data;
    RkRound *round; /* An rc box. */
} RkTracedOp;

/** The nth collective on a communicator. */
struct RkRound {
    GArray *members; /* int */
    bool is_void;    /* The members disagree on what it is. */
    int n_seen;      /* So many of the first members have come, or are excused. */
    int n_replayed;  /* The same, in the replay. */
    struct RkRoundEntry {
        RkTraceCollective *call; /* Followed by its data. NULL until the member has come. */
        const RkCallSite *site;
        const RkTraceData **data;
    } entries[];
};

void rk_round_unref(RkRound *round);
void rk_traced_op_unref(RkTracedOp *op);

/** Tests whether no more operations of @rank will be seen. */
bool rk_traced_job_excuses(const RkTracedJob *job, int rank);

/** The same for its messages, and for the order of its calls. */
bool rk_traced_job_ignores_messages(const RkTracedJob *job, int rank);

static inline RkRankCall rk_traced_op_party(const RkTracedOp *op)
{
    return (RkRankCall){op->owner->rank, op->site};
}

/** Adds @mistake to those of its own rank. */
void rk_traced_job_blame(RkTracedJob *job, const RkMpiMistake *mistake);
