#include "rank/preload/history.h"

#include "rank/preload/comms.h"

// Tests whether @op continues @series: whether only their buffers and numbers differ.
static bool repeats(const RkLedgerSeries *series, const RkLedgerOp *op)
{
    const RkLedgerOp *first = &series->op;
    return series->times && first->site == op->site && first->count == op->count &&
           first->type_bytes == op->type_bytes && first->datatype == op->datatype &&
           first->call == op->call && first->peer == op->peer && first->tag == op->tag &&
           first->reduction == op->reduction;
}

static void add_to_tally(const RkLedgerOp *op)
{
    RkLedgerPage *page = rk_recorder.page;
    uint64_t key = (uint64_t)op->comm << 32 | (uint64_t)op->call << 16 | op->site;
    int slot = rk_slots_find(&rk_tally_slots, key);
    if (RK_RARELY(slot < 0)) {
        slot = rk_slots_take(&rk_tally_slots, key);
        if (slot < 0) {
            return;
        }
        page->header.n_tallies = rk_tally_slots.touched;
        page->tallies[slot] = (RkLedgerSeries){*op};
    }
    page->tallies[slot].times++;
    page->tallies[slot].last = op->number;
}

void rk_history_add_collective(RkLedgerOp *op)
{
    RkLedgerComm *comm = &rk_recorder.page->comms[op->comm];
    RkLedgerSeries *recent = rk_recorder.page->recent[op->comm];
    op->number = ++comm->collectives;
    RkLedgerSeries *series = &recent[(comm->n_series - 1) % RK_LEDGER_RECENT];
    if (!comm->n_series || !repeats(series, op)) {
        series = &recent[comm->n_series++ % RK_LEDGER_RECENT];
        *series = (RkLedgerSeries){*op};
    }
    series->times++;
    series->last = op->number;
    add_to_tally(op);
}

void rk_history_add_send(RkLedgerOp *op)
{
    RkLedgerChannel *channel = rk_comms_channel(op->comm, op->peer, op->tag);
    op->number = ++channel->sent;
    RkLedgerSeries *sends = rk_comms_sends(channel);
    if (RK_RARELY(!sends)) {
        return;
    }
    if (op->number == 1 || !repeats(&sends[channel->newest], op)) {
        channel->newest = op->number == 1 ? 0 : (channel->newest + 1) % RK_LEDGER_SENDS;
        sends[channel->newest] = (RkLedgerSeries){*op};
    }
    sends[channel->newest].times++;
    sends[channel->newest].last = ++rk_recorder.sends;
}
