/* window_causes.h: mistakes in one-sided synchronisation and in partitioned sends. */
#pragma once

#include "front_end/verdict/cause_finders.h"

/** RK_CAUSE_LOCK_HELD, of a window. The lock is the first holder's. */
typedef struct {
    const char *window;
    int32_t target; /* RK_ANY for MPI_Win_lock_all. */
    bool exclusive;
    RkRankSet *holders, *waiters;
    RkRankSet *others; /* Ranks of the cycle that hold other locks; or NULL. */
    const char *call;
    RkFrame place; /* Where it was taken. */
} RkWindowLock;

/** RK_CAUSE_UNMATCHED_EPOCH. */
typedef struct {
    const char *window;
    const char *missing_call; /* MPI_Win_post or MPI_Win_complete. */
    RkRankSet *ranks;         /* That have not made it. */
    uint32_t waiter;          /* The first rank that waits for it. */
    int64_t epoch;
} RkUnmatchedEpoch;

/** RK_CAUSE_UNREADY_PARTITIONS. */
typedef struct {
    uint32_t sender, receiver, unready;
    int32_t tag;
    RkFrame place; /* Of MPI_Psend_init. */
} RkUnreadyPartitions;

extern const RkSchema rk_window_lock_schema, rk_unmatched_epoch_schema,
    rk_unready_partitions_schema;

RkCause *rk_find_window_lock(const RkCauseSearch *search);
RkCause *rk_find_unmatched_epoch(const RkCauseSearch *search);
RkCause *rk_find_unready_partitions(const RkCauseSearch *search);
