/* Matches collectives by their numbers: on communicators, windows, files and persistent requests.
 *
 * No collective need synchronise, so one that a rank lacks is never more than RK_MATCH_MISSING. */
#include "common/base/scoped.h"
#include "front_end/verdict/comm_table.h"
#include "front_end/verdict/wait_matching.h"

enum {
    // Ranks that disagree on a collective in more ways than this share the last result.
    MAX_VARIANTS = 8,
};

/** The ranks that agree on one collective. Kept by communicator, number and variant. */
typedef struct {
    const RkMpiOperation *op;
    RkMpiGroup *awaited;
    RkMatch match;
} Gathering;

static bool collectives_agree(const RkMpiOperation *a, const RkMpiOperation *b)
{
    return a->call == b->call && a->peer == b->peer &&
           (a->bytes == b->bytes || a->bytes < 0 || b->bytes < 0);
}

// Returns the entry of @operations for the same collective as @op, or NULL.
static const RkMpiOperation *find_same(const GArray *operations, const RkMpiOperation *op)
{
    for (guint i = operations->len; i > 0; i--) {
        const RkMpiOperation *other = &g_array_index(operations, RkMpiOperation, i - 1);
        if (other->kind == RK_OP_COLLECTIVE && other->comm == op->comm &&
            rk_operation_covers(other, op->number)) {
            return other;
        }
    }
    return NULL;
}

static void survey(RkMpiWaits *waits, Gathering *gathering, const RkRankSet *members)
{
    const RkMpiOperation *op = gathering->op;
    g_autoptr(RkRankSet) inside = rk_rank_set_new();
    gathering->awaited = rk_mpi_group_new(waits);
    bool exact = true;
    RK_FOREACH_RANK (rank, members) {
        const RkRankLedger *ledger = waits->ranks[rank].ledger;
        const RkComm *theirs = rk_comm_of_rank(waits, rank, op->comm);
        bool came = theirs && theirs->collectives >= op->number;
        const RkMpiOperation *same = came ? find_same(ledger->recent, op) : NULL;
        bool differs = same && !collectives_agree(same, op);
        exact = exact && rk_comm_is_exact(waits, rank, op->comm, RK_GAP_NESTED);
        if (!came || differs) {
            rk_rank_set_add(gathering->awaited->ranks, rank);
        } else if (find_same(ledger->operations, op)) {
            rk_rank_set_add(inside, rank);
        }
    }
    bool all_came = rk_rank_set_is_empty(gathering->awaited->ranks);
    gathering->match = !exact ? RK_MATCH_UNKNOWN : all_came ? RK_MATCH_FOUND : RK_MATCH_MISSING;
    if (all_came) {
        rk_rank_set_add_all(gathering->awaited->ranks, inside);
    }
}

static const Gathering *obtain_gathering(RkMpiWaits *waits, const RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    Gathering *gathering = NULL;
    for (int variant = 0; variant < MAX_VARIANTS; variant++) {
        RkCommKey key = {op->comm, op->number, variant};
        gathering = rk_comm_table_obtain(waits->gatherings, key, sizeof *gathering);
        if (!gathering->op) {
            gathering->op = op;
            survey(waits, gathering, wait->members->ranks);
        }
        if (collectives_agree(gathering->op, op)) {
            break;
        }
    }
    return gathering;
}

// Ranks that wait for the same neighbours share a group, as all do in other collectives. That shows
// them to be held up by one fault.
static void share_awaited(RkMpiWaits *waits, Gathering *gathering)
{
    const RkRankSet *ranks = gathering->awaited->ranks;
    RkCommKey key = {gathering->op->comm, gathering->op->number,
                     (int64_t)MAX_VARIANTS + rk_rank_set_next(ranks, 0), rk_rank_set_count(ranks)};
    Gathering *first = rk_comm_table_obtain(waits->gatherings, key, sizeof *first);
    if (!first->op) {
        *first = *gathering;
    } else if (rk_rank_set_equal(first->awaited->ranks, ranks)) {
        g_ptr_array_remove_index(waits->groups, gathering->awaited->index);
        gathering->awaited = first->awaited;
    }
}

void rk_match_collective(RkMpiWaits *waits, RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    // MPI may route even a neighbourhood's data through other ranks, so any member may end the
    // wait.
    wait->members = rk_community_obtain(waits, wait->rank, op->comm)->members;
    Gathering gathering = {op};
    if (op->among_neighbours) {
        g_autoptr(RkRankSet) neighbours = rk_rank_set_new_single(wait->rank);
        rk_add_member_runs(neighbours, waits->ranks[wait->rank].ledger->neighbours, op->comm);
        survey(waits, &gathering, neighbours);
        if (gathering.match == RK_MATCH_MISSING) {
            share_awaited(waits, &gathering);
        }
    } else {
        gathering = *obtain_gathering(waits, wait);
    }
    wait->match = gathering.match;
    wait->awaited = gathering.awaited;
}
