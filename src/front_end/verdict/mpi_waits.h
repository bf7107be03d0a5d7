/* mpi_waits.h: for every pending operation of a job, whom it waits for and whether it has a match.
 * Everything here points into the ledgers, which must outlive it. */
#pragma once

#include "common/model/rank_state.h"
#include "front_end/verdict/message_tally.h"

/** Ranks that many operations refer to, kept once. */
typedef struct {
    RkRankSet *ranks;
    uint32_t index; /* In RkMpiWaits.groups. */
} RkMpiGroup;

typedef struct {
    uint32_t rank;
    const RkMpiOperation *op;
    const RkCaller *caller; /* The thread that waits or polls for it, or NULL. */
    RkMatch match;
    const char *comm_name;
    /* Both are NULL where op->peer says it all, and in an RK_OP_UNKNOWN. */
    const RkMpiGroup *members; /* All whose action might complete it. */
    const RkMpiGroup *awaited; /* Those of them who are to blame if it does not. */
    /* Of a lock that others hold, who are then @awaited: the first one's lock. Else NULL. */
    const RkMpiOperation *held_lock;
} RkMpiWait;

typedef struct {
    uint32_t size;
    const RkRankState *ranks;
    GArray *waits;     /* RkMpiWait, by rank. */
    uint32_t *starts;  /* Where each rank's waits begin, and at [size] where all end. */
    GPtrArray *groups; /* RkMpiGroup */
    RkMessageTally *tally;
    GHashTable *comms, *gatherings, *locks; /* Shared results, for the matching itself. */
} RkMpiWaits;

/** Matches the operations of the @size @ranks, whose ledgers must be valid and of that size. */
RkMpiWaits *rk_mpi_waits_new(const RkRankState *ranks, uint32_t size);
void rk_mpi_waits_free(RkMpiWaits *waits);

/** Returns what @rank calls the communicator @comm, or NULL if it has no such. */
const char *rk_mpi_waits_comm_name(const RkMpiWaits *waits, uint32_t rank, uint64_t comm);

/** Tests whether both sides of @stray have counted exactly, so that it is truly not received. */
bool rk_mpi_waits_is_counted(const RkMpiWaits *waits, const RkStray *stray);

/** Returns the partitioned send, @wait's own or its peer's, that is not ready for @wait; or NULL.
 */
const RkMpiOperation *rk_mpi_waits_unready_send(const RkMpiWaits *waits, const RkMpiWait *wait);

/** Tests whether @wait is in a collective that all other members have called and left. */
bool rk_mpi_wait_is_left_alone(const RkMpiWait *wait);

/** Tests whether the whole of @ledger is exact enough for a proof to rest on it. */
bool rk_ledger_is_exact(const RkRankLedger *ledger);

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be parenthesised.
#define RK_FOREACH_WAIT(wait, all, rank)                                                           \
    for (const RkMpiWait *wait = &g_array_index((all)->waits, RkMpiWait, (all)->starts[rank]);     \
         wait < &g_array_index((all)->waits, RkMpiWait, (all)->starts[(rank) + 1]); wait++)
// NOLINTEND(bugprone-macro-parentheses)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMpiWaits, rk_mpi_waits_free)
