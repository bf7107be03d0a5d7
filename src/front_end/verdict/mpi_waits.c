#include "front_end/verdict/mpi_waits.h"

#include "common/base/scoped.h"
#include "front_end/verdict/comm_table.h"
#include "front_end/verdict/wait_matching.h"

#include <stdlib.h>

const char *rk_mpi_waits_comm_name(const RkMpiWaits *waits, uint32_t rank, uint64_t comm)
{
    const RkComm *record = rk_comm_of_rank(waits, rank, comm);
    return record ? record->name : NULL;
}

bool rk_mpi_waits_is_counted(const RkMpiWaits *waits, const RkStray *stray)
{
    return rk_comm_is_exact(waits, stray->sender, stray->comm, UINT32_MAX) &&
           rk_comm_is_exact(waits, stray->receiver, stray->comm, UINT32_MAX);
}

const RkMpiOperation *rk_mpi_waits_unready_send(const RkMpiWaits *waits, const RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    if (!op->partitioned || op->kind != RK_OP_RECEIVE || op->peer < 0 ||
        !waits->ranks[op->peer].ledger) {
        return op->unready ? op : NULL;
    }
    int64_t received = 0;
    RK_FOREACH_VALUE (const RkChannel, channel, waits->ranks[wait->rank].ledger->channels) {
        if (channel->comm == op->comm && channel->peer == op->peer && channel->tag == op->tag) {
            received = channel->received;
        }
    }
    RK_FOREACH_VALUE (const RkMpiOperation, send, waits->ranks[op->peer].ledger->operations) {
        if (send->unready && send->comm == op->comm && send->peer == (int32_t)wait->rank &&
            send->tag == op->tag && send->number == received + 1) {
            return send;
        }
    }
    return NULL;
}

static void match_message(RkMpiWaits *waits, RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    RkMatch match = rk_message_tally_match(waits->tally, wait->rank, op);
    bool exact = rk_comm_is_exact(waits, wait->rank, op->comm, UINT32_MAX);
    if (op->peer == RK_ANY) {
        const RkCommunity *community = rk_community_obtain(waits, wait->rank, op->comm);
        wait->members = wait->awaited = community->members;
        exact = exact && community->counts_exact;
    } else {
        exact = exact && rk_comm_is_exact(waits, op->peer, op->comm, UINT32_MAX);
    }
    match = rk_mpi_waits_unready_send(waits, wait) ? RK_MATCH_NEEDED : match;
    wait->match = exact ? match : RK_MATCH_UNKNOWN;
    // Only the sender itself can mark its partitions.
    if (op->unready) {
        RkMpiGroup *sender = rk_mpi_group_new(waits);
        rk_rank_set_add(sender->ranks, wait->rank);
        wait->members = wait->awaited = sender;
    }
}

static void match(RkMpiWaits *waits, RkMpiWait *wait)
{
    RkOpKind kind = wait->op->kind;
    if (rk_operation_is_message(wait->op)) {
        match_message(waits, wait);
    } else if (kind == RK_OP_COLLECTIVE) {
        rk_match_collective(waits, wait);
    } else if (kind == RK_OP_LOCK) {
        rk_match_lock(waits, wait);
    } else if (kind == RK_OP_ACCESS || kind == RK_OP_EXPOSURE) {
        rk_match_epoch(waits, wait);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    const RkMpiOperation *x = ((const RkMpiWait *)a)->op, *y = ((const RkMpiWait *)b)->op;
    return x->number != y->number ? (x->number > y->number) - (x->number < y->number)
                                  : (x > y) - (x < y);
}

static void add_waits(RkMpiWaits *waits, const RkRankLedger *ledger)
{
    guint first = waits->waits->len;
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
        g_array_append_val(waits->waits, wait);
    }
    RkMpiWait *added = &g_array_index(waits->waits, RkMpiWait, first);
    qsort(added, ledger->operations->len, sizeof *added, compare_numbers);
    for (guint i = 0; i < ledger->operations->len; i++) {
        match(waits, &added[i]);
    }
}

static void group_free(gpointer group)
{
    rk_rank_set_free(((RkMpiGroup *)group)->ranks);
    g_free(group);
}

RkMpiWaits *rk_mpi_waits_new(const RkRankState *ranks, uint32_t size)
{
    RkMpiWaits *waits = g_new(RkMpiWaits, 1);
    *waits = (RkMpiWaits){
        .size = size,
        .ranks = ranks,
        .waits = g_array_sized_new(false, false, sizeof(RkMpiWait), size + 1),
        .starts = g_new0(uint32_t, size + 1),
        .groups = g_ptr_array_new_with_free_func(group_free),
        .comms = rk_comm_table_new(),
        .gatherings = rk_comm_table_new(),
        .locks = rk_comm_table_new(),
    };
    for (uint32_t rank = 0; rank < size; rank++) {
        if (ranks[rank].ledger) {
            rk_index_locks(waits, ranks[rank].ledger);
        }
    }
    waits->tally = rk_message_tally_new(ranks, size);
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
        g_hash_table_unref(waits->locks);
        g_free(waits);
    }
}

bool rk_mpi_wait_is_left_alone(const RkMpiWait *wait)
{
    return wait->op->kind == RK_OP_COLLECTIVE && wait->match == RK_MATCH_FOUND &&
           !wait->op->among_neighbours && wait->awaited && wait->members &&
           rk_rank_set_count(wait->awaited->ranks) == 1 &&
           rk_rank_set_count(wait->members->ranks) > 1;
}
