#include "front_end/verdict/mpi_waits.h"

#include "common/base/scoped.h"
#include "front_end/verdict/comm_table.h"

enum {
    // Ranks that disagree on a collective in more ways than this share the last explanation.
    MAX_VARIANTS = 8,
    WHOLE_COMM = -1,
};

/** One rank's record of a communicator. Kept in RkMpiWaits.comms by communicator and rank. */
typedef struct {
    const RkComm *comm;
    const RkMpiOperation *recent[RK_LEDGER_RECENT];
} Membership;

/** Kept there under the rank WHOLE_COMM. */
typedef struct {
    const RkMpiGroup *members;
    bool counts_exact;
} Community;

/** The ranks that agree on one collective. Kept by communicator, number and variant. */
typedef struct {
    const RkMpiOperation *op, *rival;
    RkMpiGroup *awaited, *rivals;
    RkMatch match;
} Gathering;

bool rk_ledger_is_exact(const RkRankLedger *ledger)
{
    // Calls to spawned or connected jobs use communicators that are not recorded, so that gap
    // leaves the counts exact.
    return ledger->whole && !(ledger->gaps & ~RK_GAP_CONNECTED);
}

static RkMpiGroup *add_group(RkMpiWaits *waits)
{
    RkMpiGroup *group = g_new(RkMpiGroup, 1);
    *group = (RkMpiGroup){rk_rank_set_new(), waits->groups->len};
    g_ptr_array_add(waits->groups, group);
    return group;
}

static void group_free(gpointer group)
{
    rk_rank_set_free(((RkMpiGroup *)group)->ranks);
    g_free(group);
}

static Membership *find_membership(const RkMpiWaits *waits, uint32_t rank, uint64_t comm)
{
    return rk_comm_table_find(waits->comms, (RkCommKey){comm, rank});
}

const char *rk_mpi_waits_comm_name(const RkMpiWaits *waits, uint32_t rank, uint64_t comm)
{
    const Membership *membership = find_membership(waits, rank, comm);
    return membership ? membership->comm->name : NULL;
}

static bool is_exact(const RkMpiWaits *waits, uint32_t rank, uint64_t comm, uint32_t harmful_gaps)
{
    const Membership *membership = find_membership(waits, rank, comm);
    return membership && !(membership->comm->gaps & harmful_gaps) &&
           rk_ledger_is_exact(waits->ranks[rank].ledger);
}

bool rk_mpi_waits_is_counted(const RkMpiWaits *waits, const RkStray *stray)
{
    return is_exact(waits, stray->sender, stray->comm, UINT32_MAX) &&
           is_exact(waits, stray->receiver, stray->comm, UINT32_MAX);
}

static void index_comms(RkMpiWaits *waits, const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkComm, comm, ledger->comms) {
        RkCommKey key = {comm->id, ledger->rank};
        ((Membership *)rk_comm_table_obtain(waits->comms, key, sizeof(Membership)))->comm = comm;
    }
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->recent) {
        Membership *membership = find_membership(waits, ledger->rank, op->comm);
        if (membership) {
            membership->recent[(uint64_t)op->number % RK_LEDGER_RECENT] = op;
        }
    }
}

static const Community *obtain_community(RkMpiWaits *waits, uint32_t rank, uint64_t comm)
{
    Community *community =
        rk_comm_table_obtain(waits->comms, (RkCommKey){comm, WHOLE_COMM}, sizeof *community);
    if (community->members) {
        return community;
    }
    RkMpiGroup *group = add_group(waits);
    RK_FOREACH_VALUE (const RkMemberRun, run, waits->ranks[rank].ledger->members) {
        for (uint32_t i = 0; run->comm == comm && i < run->count; i++) {
            rk_rank_set_add(group->ranks, run->first + i * run->stride);
        }
    }
    community->members = group;
    community->counts_exact = rk_rank_set_contains(group->ranks, rank);
    RK_FOREACH_RANK (member, group->ranks) {
        community->counts_exact &= is_exact(waits, member, comm, UINT32_MAX);
    }
    return community;
}

static bool collectives_agree(const RkMpiOperation *a, const RkMpiOperation *b)
{
    return a->call == b->call && a->peer == b->peer &&
           (a->bytes == b->bytes || a->bytes < 0 || b->bytes < 0);
}

static bool is_inside(const RkRankLedger *ledger, const RkMpiOperation *collective)
{
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        if (op->kind == RK_OP_COLLECTIVE && op->comm == collective->comm &&
            op->number == collective->number) {
            return true;
        }
    }
    return false;
}

static void survey(RkMpiWaits *waits, Gathering *gathering, const RkRankSet *members)
{
    const RkMpiOperation *op = gathering->op;
    g_autoptr(RkRankSet) inside = rk_rank_set_new();
    gathering->awaited = add_group(waits);
    gathering->rivals = add_group(waits);
    bool exact = true;
    RK_FOREACH_RANK (rank, members) {
        const Membership *theirs = find_membership(waits, rank, op->comm);
        const RkMpiOperation *same = theirs ? theirs->recent[op->number % RK_LEDGER_RECENT] : NULL;
        bool differs = same && same->number == op->number && !collectives_agree(same, op);
        exact = exact && is_exact(waits, rank, op->comm, RK_GAP_NESTED);
        if (differs && (!gathering->rival || collectives_agree(same, gathering->rival))) {
            gathering->rival = same;
            rk_rank_set_add(gathering->rivals->ranks, rank);
        }
        if (!theirs || differs || theirs->comm->collectives < op->number) {
            rk_rank_set_add(gathering->awaited->ranks, rank);
        } else if (is_inside(waits->ranks[rank].ledger, op)) {
            rk_rank_set_add(inside, rank);
        }
    }
    bool all_came = rk_rank_set_is_empty(gathering->awaited->ranks);
    gathering->match = !exact ? RK_MATCH_UNKNOWN : all_came ? RK_MATCH_FOUND : RK_MATCH_MISSING;
    if (all_came) {
        rk_rank_set_add_all(gathering->awaited->ranks, inside);
    }
}

static void match_collective(RkMpiWaits *waits, RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    wait->members = obtain_community(waits, wait->rank, op->comm)->members;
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
    wait->match = gathering->match;
    wait->awaited = gathering->awaited;
    wait->rival = gathering->rival;
    wait->rival_ranks = gathering->rivals->ranks;
}

static void match_message(RkMpiWaits *waits, RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    RkMatch match = rk_message_tally_match(waits->tally, wait->rank, op);
    bool exact = is_exact(waits, wait->rank, op->comm, UINT32_MAX);
    if (op->peer == RK_ANY) {
        const Community *community = obtain_community(waits, wait->rank, op->comm);
        wait->members = wait->awaited = community->members;
        exact = exact && community->counts_exact;
    } else {
        exact = exact && is_exact(waits, op->peer, op->comm, UINT32_MAX);
    }
    wait->match = exact ? match : RK_MATCH_UNKNOWN;
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
    int64_t x = ((const RkMpiWait *)a)->op->number, y = ((const RkMpiWait *)b)->op->number;
    return (x > y) - (x < y);
}

static void add_waits(RkMpiWaits *waits, const RkRankLedger *ledger)
{
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(RkMpiWait));
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        RkMpiWait wait = {.rank = ledger->rank, .op = op};
        const char *name = rk_mpi_waits_comm_name(waits, ledger->rank, op->comm);
        wait.comm_name = name ? name : "an unknown communicator";
        RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
            // A buffered send completes whatever its receiver does.
            if (caller->tid == op->tid && op->kind != RK_OP_BUFFERED_SEND) {
                wait.caller = caller;
            }
        }
        g_array_append_val(added, wait);
    }
    g_array_sort(added, compare_numbers);
    RK_FOREACH_VALUE (RkMpiWait, wait, added) {
        if (wait->op->kind == RK_OP_COLLECTIVE) {
            match_collective(waits, wait);
        } else if (wait->op->kind != RK_OP_UNKNOWN) {
            match_message(waits, wait);
        }
    }
    g_array_append_vals(waits->waits, added->data, added->len);
}

RkMpiWaits *rk_mpi_waits_new(const RkRankState *ranks, uint32_t size)
{
    RkMpiWaits *waits = g_new(RkMpiWaits, 1);
    *waits = (RkMpiWaits){
        .size = size,
        .ranks = ranks,
        .waits = g_array_sized_new(false, false, sizeof(RkMpiWait), 1),
        .starts = g_new0(uint32_t, size + 1),
        .groups = g_ptr_array_new_with_free_func(group_free),
        .comms = rk_comm_table_new(),
        .gatherings = rk_comm_table_new(),
    };
    g_autoptr(GPtrArray) ledgers = g_ptr_array_new();
    for (uint32_t rank = 0; rank < size; rank++) {
        if (ranks[rank].ledger) {
            g_ptr_array_add(ledgers, (gpointer)ranks[rank].ledger);
            index_comms(waits, ranks[rank].ledger);
        }
    }
    waits->tally = rk_message_tally_new(ledgers);
    for (uint32_t rank = 0; rank < size; rank++) {
        if (ranks[rank].ledger) {
            add_waits(waits, ranks[rank].ledger);
        }
        waits->starts[rank + 1] = waits->waits->len;
    }
    return waits;
}

void rk_mpi_waits_free(RkMpiWaits *waits)
{
    if (waits) {
        g_array_unref(waits->waits);
        g_free(waits->starts);
        g_ptr_array_unref(waits->groups);
        rk_message_tally_free(waits->tally);
        g_hash_table_unref(waits->comms);
        g_hash_table_unref(waits->gatherings);
        g_free(waits);
    }
}
