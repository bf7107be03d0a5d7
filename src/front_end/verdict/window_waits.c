/* Matches the locks and the epochs of one-sided communication.
 *
 * MPI_Win_lock may return before the lock is taken, and MPI_Win_start before its target has posted.
 * So neither a lock that another rank "holds" nor a missing post is more than RK_MATCH_MISSING. */
#include "common/base/scoped.h"
#include "front_end/verdict/comm_table.h"
#include "front_end/verdict/wait_matching.h"

/** The ranks whose locks stand in the way of one kind of lock. Kept by window, target and mode. */
typedef struct {
    RkMpiGroup *ranks;
    const RkMpiOperation *first;
    bool is_complete; // Those who have locked all targets are included.
} Holders;

static bool overlap(const RkMpiOperation *a, const RkMpiOperation *b)
{
    return a->comm == b->comm && (a->peer == b->peer || a->peer == RK_ANY || b->peer == RK_ANY);
}

// A rank that waits in a call under @lock may be waiting for that very lock.
static bool may_lack(const RkRankLedger *ledger, const RkMpiOperation *lock)
{
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        if (op->kind == RK_OP_LOCK && op->tid && !op->acquires && overlap(op, lock)) {
            return true;
        }
    }
    return false;
}

static Holders *holders_at(RkMpiWaits *waits, uint64_t window, int32_t target, bool exclusive)
{
    return rk_comm_table_obtain(waits->locks, (RkCommKey){window, target, exclusive},
                                sizeof(Holders));
}

static void ensure_group(RkMpiWaits *waits, Holders *holders, const RkMpiOperation *first)
{
    if (!holders->ranks) {
        holders->ranks = rk_mpi_group_new(waits);
        holders->first = first;
    }
}

static void add_holder(RkMpiWaits *waits, uint32_t rank, const RkMpiOperation *lock, int32_t target,
                       bool exclusive)
{
    Holders *holders = holders_at(waits, lock->comm, target, exclusive);
    ensure_group(waits, holders, lock);
    rk_rank_set_add(holders->ranks->ranks, rank);
}

// No exclusive lock is on all targets, so that key holds the ranks that have called lock_all.
void rk_index_locks(RkMpiWaits *waits, const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkMpiOperation, lock, ledger->locks) {
        if (may_lack(ledger, lock)) {
            continue;
        }
        add_holder(waits, ledger->rank, lock, lock->peer, true);
        if (lock->exclusive) {
            add_holder(waits, ledger->rank, lock, lock->peer, false);
            add_holder(waits, ledger->rank, lock, RK_ANY, false);
        }
    }
}

// Returns the ranks that keep @lock from being taken, or NULL.
static const Holders *find_holders(RkMpiWaits *waits, const RkMpiOperation *lock)
{
    Holders *holders = holders_at(waits, lock->comm, lock->peer, lock->exclusive);
    const Holders *of_all = holders_at(waits, lock->comm, RK_ANY, true);
    if (lock->exclusive && !holders->is_complete && of_all->ranks && of_all != holders) {
        ensure_group(waits, holders, of_all->first);
        rk_rank_set_add_all(holders->ranks->ranks, of_all->ranks->ranks);
    }
    holders->is_complete = true;
    return holders->ranks ? holders : NULL;
}

// Many MPIs serve a window only while its rank is in an MPI call.
static bool is_outside_mpi(const RkMpiWaits *waits, int32_t rank)
{
    const RkRankLedger *ledger = rank >= 0 ? waits->ranks[rank].ledger : NULL;
    return ledger && ledger->phase == RK_PHASE_RUNNING && !rk_rank_ledger_call(ledger, 0);
}

static const Holders *find_obstacle(RkMpiWaits *waits, const RkMpiWait *wait)
{
    if (wait->op->acquires) {
        return find_holders(waits, wait->op);
    }
    // The lock may well be this rank's, and the other "holder" be the one that lacks it.
    if (is_outside_mpi(waits, wait->op->peer)) {
        return NULL;
    }
    const Holders *holders = NULL;
    RK_FOREACH_VALUE (const RkMpiOperation, lock, waits->ranks[wait->rank].ledger->locks) {
        holders = holders || !wait->op->tid || !overlap(lock, wait->op) ? holders
                                                                        : find_holders(waits, lock);
    }
    return holders;
}

void rk_match_lock(RkMpiWaits *waits, RkMpiWait *wait)
{
    const RkCommunity *window = rk_community_obtain(waits, wait->rank, wait->op->comm);
    const Holders *holders = find_obstacle(waits, wait);
    wait->match = !window->counts_exact ? RK_MATCH_UNKNOWN
                  : holders             ? RK_MATCH_MISSING
                                        : RK_MATCH_FOUND;
    // The target, a rank ahead in the queue, or whichever keeps the window's locks may end the
    // wait.
    if (holders || wait->op->peer == RK_ANY) {
        wait->members = window->members;
        wait->awaited = holders ? holders->ranks : window->members;
        wait->held_lock = holders ? holders->first : NULL;
    }
}

void rk_match_epoch(RkMpiWaits *waits, RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    if (!rk_comm_is_exact(waits, wait->rank, op->comm, UINT32_MAX) ||
        !rk_comm_is_exact(waits, op->peer, op->comm, UINT32_MAX)) {
        return;
    }
    int64_t answered = 0;
    RK_FOREACH_VALUE (const RkEpochs, epochs, waits->ranks[op->peer].ledger->epochs) {
        if (epochs->comm == op->comm && epochs->peer == (int32_t)wait->rank) {
            answered = MAX(answered, op->kind == RK_OP_ACCESS ? epochs->posted : epochs->completed);
        }
    }
    wait->match = answered >= op->number     ? RK_MATCH_FOUND
                  : op->kind == RK_OP_ACCESS ? RK_MATCH_MISSING
                                             : RK_MATCH_NEEDED;
}
