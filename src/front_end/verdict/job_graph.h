/* job_graph.h: the one wait-for graph of a job, and what its sources say of each rank. A source
 * (source_*.c) only adds to it. judge.c draws the conclusion. */
#pragma once

#include "front_end/verdict/group_waits.h"
#include "front_end/verdict/rank_threads.h"
#include "front_end/verdict/wait_graph.h"
#include "front_end/verdict/wait_history.h"

/** Why a rank may still act, as far as Rankle knows. */
typedef enum {
    RK_DOUBT_NONE,
    RK_DOUBT_NO_RECORD,
    RK_DOUBT_GAP, /* Its record is not exact. */
    RK_DOUBT_MOVING,
    RK_DOUBT_GONE,
    RK_DOUBT_STOPPED,
    RK_DOUBT_POLLING,
    RK_DOUBT_UNKNOWN_CALL,
    RK_DOUBT_HANDLER,

    /* A rank has one of these three only if it has none of those above. So a source that accounts
     * for all the rank's threads may lift them. */
    RK_DOUBT_NO_WAIT, /* No thread is in a recorded call that waits. */
    RK_DOUBT_NO_STACK,
    RK_DOUBT_OTHER_THREAD,

    /* Of one operation. */
    RK_DOUBT_SMALL_SEND,
    RK_DOUBT_MATCHED,
    RK_DOUBT_SLOW_CALL,

    /* Of a rank that waits in a process group. */
    RK_DOUBT_CATCHES,    /* Its script may catch the timeout. */
    RK_DOUBT_RESTART,    /* Its launcher will restart it after the timeout. */
    RK_DOUBT_COMPLETION, /* What has completed is only inferred. */
    RK_DOUBT_STREAM,     /* It may wait for another stream of its GPU. */
    RK_DOUBT_UNLISTED,   /* It may wait for an operation that its record lacks. */
    RK_DOUBT_UNWATCHED,  /* Nobody has followed it over time. */
} RkDoubt;

/** What keeps a cycle of waits from being proven. All zero if no one rank does. */
typedef struct {
    RkDoubt doubt;
    uint32_t rank;
    uint32_t gaps;  /* RkGap, with RK_DOUBT_GAP. */
    int32_t signal; /* With RK_DOUBT_HANDLER. */
} RkOpenDoubt;

/** What keeps a rank from going on, apart from other ranks. */
typedef enum {
    RK_HINDRANCE_NONE,
    RK_HINDRANCE_UNKNOWN_WAIT, /* It waits, and Rankle cannot tell for whom. */
    RK_HINDRANCE_THREADS,      /* Its own threads or children will never let it go on. */
    RK_HINDRANCE_EXCEPTION,    /* It has raised one that nothing caught. */
    RK_HINDRANCE_HALTED,       /* A signal or the kernel holds it, or it has ended. */
    RK_HINDRANCE_DEBUGGER,
    RK_HINDRANCE_LOST, /* Its node or its agent no longer answers. */
} RkHindrance;

/** A higher value is a stronger sign that a rank waits for the wrong message. */
typedef enum {
    RK_MISMATCH_NONE,
    RK_MISMATCH_STRAY,    /* It was sent a message for which it has posted no receive. */
    RK_MISMATCH_ENVELOPE, /* Its receive would take that, but for the tag or the communicator. */
} RkMismatch;

typedef struct {
    const RkFrame *place;   /* Where it stands in the user's code, or NULL. */
    const char *call;       /* What it has called from there, or NULL. */
    const RkRankStop *stop; /* With RK_HINDRANCE_DEBUGGER. */
    RkDoubt doubt;
    RkHindrance hindrance;
    bool is_waiting; /* For more than the end of the job, as MPI_Finalize does. */
    bool is_moving;
    bool polls;
    RkMismatch mismatch; /* Looked for only in a job in which some rank polls. */
} RkRankFacts;

static inline bool rk_rank_has_faulted(const RkRankFacts *facts)
{
    return facts->stop && facts->stop->kind == RK_HALT_FAULT;
}

typedef struct {
    RkWaitGraph *graph; /* Its first @size nodes are the ranks. */
    uint32_t size;
    RkRankFacts *ranks;

    /* What the sources read. */
    RkReport *report; /* NULL, like @threads, while only the ledgers are looked at. */
    const RkWaitHistory *history;
    const RkMpiWaits *waits;      /* Its size is 0 if no rank has recorded its MPI calls. */
    const RkRankThreads *threads; /* For the ranks of @waits. */

    RkGroupWaits *group_waits; /* Owned. Its size is 0 if no rank has process groups. */

    GPtrArray *groups; /* RkRankSet: the members of groups that nothing else owns. */
} RkJobGraph;

/** Returns a graph without edges, in which no rank has a record. It borrows its arguments. */
RkJobGraph *rk_job_graph_new(RkReport *report, const RkWaitHistory *history,
                             const RkMpiWaits *waits, const RkRankThreads *threads);
void rk_job_graph_free(RkJobGraph *job);

/** Makes @rank able to act; or with RK_DOUBT_NONE, able only when one of its edges leads to a node
 * that goes on. */
void rk_job_graph_set_doubt(RkJobGraph *job, uint32_t rank, RkDoubt doubt);

/** Guesses that @rank goes on only if @releaser does, or a node that its other edges lead to. */
void rk_job_graph_suppose_waiting(RkJobGraph *job, uint32_t rank, uint32_t releaser);

/** Adds a group with a copy of @members, or with all ranks for NULL. Returns its node. */
uint32_t rk_job_graph_add_group(RkJobGraph *job, const RkRankSet *members, RkEvidence evidence);

/** Gives @ranks the @hindrance, unless they have one that comes later in its enum. */
void rk_job_graph_hinder(RkJobGraph *job, const RkRankSet *ranks, RkHindrance hindrance);
RkRankSet *rk_job_graph_hindered(const RkJobGraph *job, RkHindrance hindrance);

/** Returns the ranks among the nodes that @is_stuck marks; or none, unless one of them waits. */
RkRankSet *rk_job_graph_stuck_ranks(const RkJobGraph *job, const bool *is_stuck);

/** Splits @ranks by their place and call. Returns an array that owns its RkRankSet. */
GPtrArray *rk_job_graph_group_by_place(const RkJobGraph *job, const RkRankSet *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJobGraph, rk_job_graph_free)
