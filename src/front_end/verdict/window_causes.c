#include "front_end/verdict/window_causes.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/site.h"

static const RkSchema place_schema = {"Frame", sizeof(RkFrame), rk_frame_fields};

// clang-format off
const RkSchema rk_window_lock_schema = RK_SCHEMA(WindowLock,
    RK_FIELD(RkWindowLock, window, TEXT),
    RK_FIELD(RkWindowLock, target, I32, true),
    RK_FIELD(RkWindowLock, exclusive, BOOL, true),
    RK_FIELD(RkWindowLock, holders, RANKS),
    RK_FIELD(RkWindowLock, waiters, RANKS),
    RK_FIELD(RkWindowLock, others, RANKS),
    RK_FIELD(RkWindowLock, call, TEXT),
    RK_FIELD(RkWindowLock, place, STRUCT, .schema = &place_schema));

const RkSchema rk_unmatched_epoch_schema = RK_SCHEMA(UnmatchedEpoch,
    RK_FIELD(RkUnmatchedEpoch, window, TEXT),
    RK_FIELD(RkUnmatchedEpoch, missing_call, TEXT),
    RK_FIELD(RkUnmatchedEpoch, ranks, RANKS),
    RK_FIELD(RkUnmatchedEpoch, waiter, U32, true),
    RK_FIELD(RkUnmatchedEpoch, epoch, I64));

const RkSchema rk_unready_partitions_schema = RK_SCHEMA(UnreadyPartitions,
    RK_FIELD(RkUnreadyPartitions, sender, U32, true),
    RK_FIELD(RkUnreadyPartitions, receiver, U32, true),
    RK_FIELD(RkUnreadyPartitions, unready, U32),
    RK_FIELD(RkUnreadyPartitions, tag, I32, true),
    RK_FIELD(RkUnreadyPartitions, place, STRUCT, .schema = &place_schema));
// clang-format on

static RkFrame place_of(const RkCauseSearch *search, uint32_t rank, const RkMpiOperation *op)
{
    const RkFrame *place = rk_site_find(search->waits->ranks[rank].ledger->sites, op->site).place;
    return place ? *place : (RkFrame){0};
}

// Takes @culprits. In a cycle they are inferred: the other side may be the one that is wrong.
static RkCause *conclude(const RkCauseSearch *search, RkCauseKind kind, const RkSchema *schema,
                         const void *facts, RkRankSet *culprits)
{
    bool is_sure = rk_rank_set_is_subset(culprits, search->blame->ends);
    RkCause *cause =
        rk_cause_new(kind, is_sure ? RK_CERTAINTY_PROVEN : RK_CERTAINTY_LIKELY, schema, facts);
    cause->culprits = culprits;
    return cause;
}

typedef bool WaitTest(const RkMpiWait *wait);

// Returns the ranks that are waited for by the waits at fault that pass @test, and sets @first to
// one such wait. Ranks that are in such a wait themselves are returned only if all are.
static RkRankSet *find_last_awaited(const RkCauseSearch *search, WaitTest *test,
                                    const RkMpiWait **first)
{
    const RkBlame *blame = search->blame;
    g_autoptr(RkRankSet) awaited = rk_rank_set_new(), waiting = rk_rank_set_new();
    g_autofree bool *is_added = g_new0(bool, search->waits->groups->len + 1);
    RK_FOREACH (const RkMpiWait, wait, blame->waits) {
        if (!test(wait)) {
            continue;
        }
        rk_rank_set_add(waiting, wait->rank);
        if (!wait->awaited) {
            rk_rank_set_add(awaited, wait->op->peer);
        } else if (!is_added[wait->awaited->index]) {
            is_added[wait->awaited->index] = true;
            rk_rank_set_add_all(awaited, wait->awaited->ranks);
        }
    }
    rk_rank_set_keep(awaited, rk_rank_set_is_empty(blame->ends) ? blame->waiters : blame->ends);
    if (!rk_rank_set_is_subset(awaited, waiting)) {
        rk_rank_set_remove_all(awaited, waiting);
    }
    uint32_t rank = rk_rank_set_next(awaited, 0);
    RK_FOREACH (const RkMpiWait, wait, blame->waits) {
        if (test(wait) && (wait->awaited ? rk_rank_set_contains(wait->awaited->ranks, rank)
                                         : wait->op->peer == (int32_t)rank)) {
            *first = wait;
            return g_steal_pointer(&awaited);
        }
    }
    return NULL;
}

static bool lacks_lock(const RkMpiWait *wait)
{
    return wait->held_lock && wait->match == RK_MATCH_MISSING;
}

// Returns the lock of @rank that is on the same window and target as @wanted.
static const RkMpiOperation *find_lock(const RkCauseSearch *search, uint32_t rank,
                                       const RkMpiOperation *wanted)
{
    RK_FOREACH_VALUE (const RkMpiOperation, lock, search->waits->ranks[rank].ledger->locks) {
        if (lock->comm == wanted->comm && (lock->peer == wanted->peer || lock->peer == RK_ANY ||
                                           (wanted->peer == RK_ANY && lock->exclusive))) {
            return lock;
        }
    }
    return NULL;
}

RkCause *rk_find_window_lock(const RkCauseSearch *search)
{
    const RkMpiWait *first = NULL;
    g_autoptr(RkRankSet) culprits =
        search->waits->size ? find_last_awaited(search, lacks_lock, &first) : NULL;
    if (!culprits) {
        return NULL;
    }
    uint32_t holder = rk_rank_set_next(culprits, 0);
    const RkMpiOperation *lock = find_lock(search, holder, first->op);
    lock = lock ? lock : first->held_lock;
    g_autoptr(RkRankSet) holders = rk_rank_set_new(), waiters = rk_rank_set_new();
    RK_FOREACH_RANK (rank, culprits) {
        const RkMpiOperation *theirs = find_lock(search, rank, first->op);
        if (rank == holder ||
            (theirs && theirs->peer == lock->peer && theirs->site == lock->site)) {
            rk_rank_set_add(holders, rank);
        }
    }
    RK_FOREACH (const RkMpiWait, wait, search->blame->waits) {
        if (wait->awaited == first->awaited) {
            rk_rank_set_add(waiters, wait->rank);
        }
    }
    g_autoptr(RkRankSet) others = rk_rank_set_copy(culprits);
    rk_rank_set_remove_all(others, holders);
    RkWindowLock facts = {first->comm_name, lock->peer,
                          lock->exclusive,  holders,
                          waiters,          rk_rank_set_is_empty(others) ? NULL : others,
                          lock->call,       place_of(search, holder, lock)};
    return conclude(search, RK_CAUSE_LOCK_HELD, &rk_window_lock_schema, &facts,
                    g_steal_pointer(&culprits));
}

static bool lacks_epoch(const RkMpiWait *wait)
{
    return (wait->op->kind == RK_OP_ACCESS || wait->op->kind == RK_OP_EXPOSURE) &&
           wait->match >= RK_MATCH_MISSING;
}

RkCause *rk_find_unmatched_epoch(const RkCauseSearch *search)
{
    const RkMpiWait *first = NULL;
    RkRankSet *culprits =
        search->waits->size ? find_last_awaited(search, lacks_epoch, &first) : NULL;
    if (!culprits) {
        return NULL;
    }
    g_autoptr(RkRankSet) ranks = rk_rank_set_new();
    RK_FOREACH_WAIT (wait, search->waits, first->rank) {
        if (lacks_epoch(wait) && wait->op->kind == first->op->kind &&
            wait->op->comm == first->op->comm && wait->op->number == first->op->number &&
            rk_rank_set_contains(culprits, wait->op->peer)) {
            rk_rank_set_add(ranks, wait->op->peer);
        }
    }
    const char *call = first->op->kind == RK_OP_ACCESS ? "MPI_Win_post" : "MPI_Win_complete";
    RkUnmatchedEpoch facts = {first->comm_name, rk_text_intern(call), ranks, first->rank,
                              first->op->number};
    return conclude(search, RK_CAUSE_UNMATCHED_EPOCH, &rk_unmatched_epoch_schema, &facts, culprits);
}

RkCause *rk_find_unready_partitions(const RkCauseSearch *search)
{
    RK_FOREACH (const RkMpiWait, wait, search->blame->waits) {
        const RkMpiOperation *send = rk_mpi_waits_unready_send(search->waits, wait);
        if (send) {
            uint32_t sender = send == wait->op ? wait->rank : (uint32_t)wait->op->peer;
            RkUnreadyPartitions facts = {sender, send->peer, send->unready, send->tag,
                                         place_of(search, sender, send)};
            return conclude(search, RK_CAUSE_UNREADY_PARTITIONS, &rk_unready_partitions_schema,
                            &facts, rk_rank_set_new_single(sender));
        }
    }
    return NULL;
}
