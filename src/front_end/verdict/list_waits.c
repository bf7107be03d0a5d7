#include "front_end/verdict/list_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/comm_table.h"

static const RkMessageOperation operations[RK_N_OP_KINDS] = {
    [RK_OP_SEND] = RK_OPERATION_SEND,          [RK_OP_SYNC_SEND] = RK_OPERATION_SEND,
    [RK_OP_BUFFERED_SEND] = RK_OPERATION_SEND, [RK_OP_RECEIVE] = RK_OPERATION_RECEIVE,
    [RK_OP_PROBE] = RK_OPERATION_PROBE,
};

static const RkPendingState states[] = {
    [RK_MATCH_UNKNOWN] = RK_PENDING_UNKNOWN,
    [RK_MATCH_FOUND] = RK_PENDING_MATCHED,
    [RK_MATCH_MISSING] = RK_PENDING_UNMATCHED,
    [RK_MATCH_NEEDED] = RK_PENDING_UNMATCHED,
};

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    uint32_t x = ((const RkPending *)a)->rank, y = ((const RkPending *)b)->rank;
    return (x > y) - (x < y);
}

static void set_place(RkPending *pending, const RkRankLedger *ledger, const RkMpiOperation *op)
{
    const RkFrame *place = op && op->site ? rk_site_find(ledger->sites, op->site).place : NULL;
    if (place && place->file && place->line) {
        pending->file = place->file;
        pending->line = place->line;
    }
}

static void list_pending(const RkMpiWaits *waits, GArray *list)
{
    // The unmatched sends that are in progress, by envelope. The tally of unreceived messages has
    // them too, and they must not be listed twice.
    g_autoptr(GHashTable) listed = rk_comm_table_new();
    RK_FOREACH_VALUE (const RkMpiWait, wait, waits->waits) {
        const RkMpiOperation *op = wait->op;
        if (!operations[op->kind]) {
            continue;
        }
        RkPending pending = {
            .rank = wait->rank,
            .operation = operations[op->kind],
            .call = op->call,
            .communicator = rk_text_intern(wait->comm_name),
            .state = states[wait->match],
            .peer = op->peer,
            .tag = op->tag,
            .bytes = MAX(op->bytes, 0),
            .count = 1,
        };
        set_place(&pending, waits->ranks[wait->rank].ledger, op);
        g_array_append_val(list, pending);
        if (op->kind < RK_OP_RECEIVE && wait->match != RK_MATCH_FOUND) {
            RkCommKey key = {op->comm, wait->rank, op->peer, op->tag};
            ++*(int64_t *)rk_comm_table_obtain(listed, key, sizeof(int64_t));
        }
    }
    RK_FOREACH_VALUE (const RkStray, stray, rk_message_tally_strays(waits->tally)) {
        const int64_t *in_progress = rk_comm_table_find(
            listed, (RkCommKey){stray->comm, stray->sender, stray->receiver, stray->tag});
        RkPending pending = {
            .rank = stray->sender,
            .operation = RK_OPERATION_SEND,
            .communicator = rk_mpi_waits_comm_name(waits, stray->sender, stray->comm),
            .state = RK_PENDING_UNMATCHED,
            .peer = (int32_t)stray->receiver,
            .tag = stray->tag,
            .count = stray->count - (in_progress ? *in_progress : 0),
        };
        if (pending.count > 0 && rk_mpi_waits_is_counted(waits, stray)) {
            const RkRankLedger *sender = waits->ranks[stray->sender].ledger;
            set_place(&pending, sender,
                      sender->sites->len ? rk_stray_find_send(stray, sender) : NULL);
            g_array_append_val(list, pending);
        }
    }
    g_array_sort(list, compare_ranks);
}

void rk_list_pending(const RkMpiWaits *waits, RkReport *report)
{
    list_pending(waits, g_array_set_size(report->pending, 0));
}
