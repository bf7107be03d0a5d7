/* history.h: the checkpoints of a replay, and where the present lies after the last of them.
 *
 * A checkpoint is a stopped fork, which is only ever forked again. The present is reached from the
 * last one by a path of legs, such as "the third hit of this address, then two steps". Later
 * checkpoints are dropped on going back, and made anew on going forwards. */
#pragma once

#include "common/protocol/history_limit.h"
#include "node/reverse/runner.h"

typedef struct {
    RkCopy *copy;
    /* These two are about the way from the checkpoint before. The pages may be too many. */
    GArray *written_pages;
    int64_t distance_ns;
    RkLandmark *landmark; /* NULL until it is needed. */
} RkCheckpoint;

typedef enum {
    RK_LEG_STEP,
    RK_LEG_BREAKPOINT, /* word.address */
    RK_LEG_WATCH,      /* word */
    RK_LEG_SIGNAL,
    RK_LEG_FLOAT_TRAP, /* word.size has the RkFloatExceptions. */
} RkLegKind;

/** Running on until something has happened @count times. */
typedef struct {
    RkLegKind kind;
    RkWatchedWord word;
    uint64_t count;
} RkLeg;

/** What is known about the end of a path. */
typedef struct {
    uint64_t n_calls;
    uint64_t pc, sp;     /* For a check. 0 if they are not known. */
    int64_t distance_ns; /* An estimate of the time that the path takes. */
} RkPathEnd;

typedef struct {
    RkRunner runner;
    RkCopy *rank;    /* It never goes back. It waits at the furthest point that was reached. */
    RkCopy *present; /* The rank, or a fork that is in its past. */

    GPtrArray *checkpoints; /* Oldest first. Empty if there is no history. */
    RkHistoryLimit limit;   /* Why there is none before the first. */
    uint64_t max_pages;     /* That they may hold, besides those of the first. */
    GArray *path;
    RkPathEnd end;

    int64_t last_cpu_ns; /* The present's processor time at the last checkpoint. */
    int64_t interval_ns; /* Until the next. */
    uint32_t n_sought;   /* Moments that have been tried for the next. */
} RkHistory;

/** Takes @rank, and begins the history there. @is_interrupted and @data are for the runner. */
RkHistory *rk_history_new(RkCopy *rank, bool (*is_interrupted)(void *data), void *data);

/** Kills all forks, and frees the rank's RkCopy. */
void rk_history_free(RkHistory *history);

/** Drops all checkpoints, for the reason @limit. */
void rk_history_forget(RkHistory *history, RkHistoryLimit limit);

/** The same, and makes the rank the present and the first checkpoint. */
void rk_history_restart(RkHistory *history, RkHistoryLimit limit);

/** Makes @copy the present. A fork that was the present is killed. */
void rk_history_set_present(RkHistory *history, RkCopy *copy);

/**
 * Tests whether a checkpoint should be taken where @copy is, after @n_tried other moments. It must
 * be possible to find that moment again, and should be quick.
 */
bool rk_history_is_good_moment(const RkCopy *copy, uint32_t n_tried);

/** Adds a checkpoint at the present. If that fails, the history is forgotten. */
void rk_history_add_present(RkHistory *history);

/**
 * Makes @fork, which has run for @distance_ns from @before, a checkpoint. Others may be dropped for
 * it, but not its neighbours.
 */
RkCheckpoint *rk_history_insert(RkHistory *history, const RkCheckpoint *before, RkCopy *fork,
                                int64_t distance_ns);

/** Returns the checkpoint that is @offset places after @checkpoint, or NULL. */
RkCheckpoint *rk_history_neighbour(const RkHistory *history, const RkCheckpoint *checkpoint,
                                   int offset);

/** Drops those after @checkpoint, and the path. */
void rk_history_cut(RkHistory *history, const RkCheckpoint *checkpoint);

/** Why a run in either direction has stopped. */
typedef struct {
    enum {
        RK_HALT_STEP,
        RK_HALT_BREAKPOINT,
        RK_HALT_WATCH,  /* word */
        RK_HALT_SIGNAL, /* signal */
        RK_HALT_INTERRUPTED,
        RK_HALT_LIMIT, /* Of the history: limit. */
        RK_HALT_ENDED,
        RK_HALT_THREAD, /* The rank is about to start one. */
    } reason;
    RkWatchedWord word;
    int signal;
    RkHistoryLimit limit;
} RkHalt;
