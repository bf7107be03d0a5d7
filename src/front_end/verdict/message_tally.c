#include "front_end/verdict/message_tally.h"

#include "common/base/scoped.h"
#include "front_end/verdict/comm_table.h"

/** The counts for an envelope, whose sender and tag may each be RK_ANY. */
typedef struct {
    int64_t sent, received;
    int64_t available; // Messages sent and not received that fit the envelope.
    int64_t posted;    // Pending receives with just this envelope.
    int64_t served;    // How many of those have been matched so far.
    // These two are kept under the tag RK_ANY.
    bool blurred; // Some tags were counted together, so only the total is exact.
    bool vague;   // A message may be available with any tag.
} Counts;

struct RkMessageTally {
    GHashTable *counts;      // Counts, by communicator, receiver, sender and tag.
    GHashTable *near_misses; // 1 + an index into strays, by communicator or 0, receiver and sender.
    GArray *strays;
};

static Counts *counts_at(RkMessageTally *tally, uint64_t comm, uint32_t receiver, int64_t sender,
                         int32_t tag)
{
    RkCommKey key = {comm, receiver, sender, tag};
    return rk_comm_table_obtain(tally->counts, key, sizeof(Counts));
}

static void add_counts(RkMessageTally *tally, const RkChannel *channel, uint32_t receiver,
                       uint32_t sender, Counts added)
{
    const int32_t tags[] = {channel->tag, RK_ANY};
    for (size_t i = 0; (added.sent || added.received) && i < G_N_ELEMENTS(tags); i++) {
        Counts *counts = counts_at(tally, channel->comm, receiver, sender, tags[i]);
        counts->sent += added.sent;
        counts->received += added.received;
        counts->blurred |= channel->tag == RK_OTHER_TAGS;
    }
}

static void add_ledger(RkMessageTally *tally, const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkChannel, channel, ledger->channels) {
        add_counts(tally, channel, channel->peer, ledger->rank, (Counts){.sent = channel->sent});
        add_counts(tally, channel, ledger->rank, channel->peer,
                   (Counts){.received = channel->received});
    }
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        if (op->kind == RK_OP_RECEIVE) {
            counts_at(tally, op->comm, ledger->rank, op->peer, op->tag)->posted++;
        }
    }
}

static void settle(RkMessageTally *tally, uint64_t comm, uint32_t receiver, uint32_t sender,
                   int32_t tag)
{
    const Counts *exact = counts_at(tally, comm, receiver, sender, tag);
    Counts *pair = counts_at(tally, comm, receiver, sender, RK_ANY);
    int64_t balance = pair->blurred ? pair->sent - pair->received : exact->sent - exact->received;
    // More messages were received than sent if the sender went on after its ledger was copied, or
    // sends through calls that are not recorded.
    if (balance < 0 || (balance > 0 && pair->blurred)) {
        pair->vague = counts_at(tally, comm, receiver, RK_ANY, RK_ANY)->vague = true;
    } else if (balance > 0) {
        for (int i = 0; i < 4; i++) {
            counts_at(tally, comm, receiver, i & 1 ? (int64_t)RK_ANY : sender, i & 2 ? RK_ANY : tag)
                ->available += balance;
        }
    }
}

// Returns how many pending receives could take a message with this envelope.
static int64_t count_takers(const RkMessageTally *tally, uint64_t comm, uint32_t receiver,
                            uint32_t sender, int32_t tag)
{
    int64_t takers = 0;
    for (int i = 0; i < 4; i++) {
        RkCommKey key = {comm, receiver, i & 1 ? (int64_t)RK_ANY : sender, i & 2 ? RK_ANY : tag};
        const Counts *counts = rk_comm_table_find(tally->counts, key);
        takers += counts ? counts->posted : 0;
    }
    return takers;
}

static void add_stray(RkMessageTally *tally, uint32_t sender, const RkChannel *channel)
{
    RkStray stray = {channel->comm, sender, channel->peer, channel->tag};
    const Counts *exact = counts_at(tally, stray.comm, stray.receiver, sender, stray.tag);
    if (exact->available == 0) {
        return;
    }
    stray.count =
        exact->available - count_takers(tally, stray.comm, stray.receiver, sender, stray.tag);
    if (stray.count > 0) {
        g_array_append_val(tally->strays, stray);
        for (int i = 0; i < 4; i++) {
            RkCommKey key = {i & 1 ? 0 : stray.comm, stray.receiver,
                             i & 2 ? (int64_t)RK_ANY : sender};
            *(guint *)rk_comm_table_obtain(tally->near_misses, key, sizeof(guint)) =
                tally->strays->len;
        }
    }
}

// Each envelope is counted once: from its sender's ledger if that has it, and otherwise from its
// receiver's.
static void settle_ledger(RkMessageTally *tally, const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkChannel, channel, ledger->channels) {
        if (channel->sent) {
            settle(tally, channel->comm, channel->peer, ledger->rank, channel->tag);
            add_stray(tally, ledger->rank, channel);
        }
        if (channel->received &&
            !counts_at(tally, channel->comm, ledger->rank, channel->peer, channel->tag)->sent) {
            settle(tally, channel->comm, ledger->rank, channel->peer, channel->tag);
        }
    }
}

RkMessageTally *rk_message_tally_new(const GPtrArray *ledgers)
{
    RkMessageTally *tally = g_new(RkMessageTally, 1);
    *tally = (RkMessageTally){rk_comm_table_new(), rk_comm_table_new(),
                              g_array_new(false, false, sizeof(RkStray))};
    RK_FOREACH (const RkRankLedger, ledger, ledgers) {
        add_ledger(tally, ledger);
    }
    RK_FOREACH (const RkRankLedger, ledger, ledgers) {
        settle_ledger(tally, ledger);
    }
    return tally;
}

void rk_message_tally_free(RkMessageTally *tally)
{
    g_hash_table_unref(tally->counts);
    g_hash_table_unref(tally->near_misses);
    g_array_unref(tally->strays);
    g_free(tally);
}

// Receives with different envelopes may compete for a message too. Each then counts as matched,
// which can cost a proof but never makes a false one.
static RkMatch match_receive(RkMessageTally *tally, uint32_t rank, const RkMpiOperation *op)
{
    Counts *counts = counts_at(tally, op->comm, rank, op->peer, op->tag);
    int64_t earlier = op->kind == RK_OP_RECEIVE ? counts->served++ : 0;
    if (counts_at(tally, op->comm, rank, op->peer, RK_ANY)->vague) {
        return RK_MATCH_UNKNOWN;
    }
    return counts->available > earlier ? RK_MATCH_FOUND : RK_MATCH_NEEDED;
}

static RkMatch match_send(RkMessageTally *tally, uint32_t rank, const RkMpiOperation *op)
{
    const Counts *pair = counts_at(tally, op->comm, op->peer, rank, RK_ANY);
    if (pair->vague || pair->blurred) {
        return pair->vague ? RK_MATCH_UNKNOWN : RK_MATCH_FOUND;
    }
    // Messages with one envelope are matched in the order in which they were sent.
    int64_t received = counts_at(tally, op->comm, op->peer, rank, op->tag)->received;
    if (op->number <= received + count_takers(tally, op->comm, op->peer, rank, op->tag)) {
        return RK_MATCH_FOUND;
    }
    return op->kind == RK_OP_SYNC_SEND ? RK_MATCH_NEEDED : RK_MATCH_MISSING;
}

RkMatch rk_message_tally_match(RkMessageTally *tally, uint32_t rank, const RkMpiOperation *op)
{
    return op->kind >= RK_OP_RECEIVE ? match_receive(tally, rank, op) : match_send(tally, rank, op);
}

const GArray *rk_message_tally_strays(const RkMessageTally *tally)
{
    return tally->strays;
}

const RkStray *rk_message_tally_near_miss(const RkMessageTally *tally, uint32_t rank,
                                          const RkMpiOperation *op)
{
    const guint *found =
        rk_comm_table_find(tally->near_misses, (RkCommKey){op->comm, rank, op->peer});
    found = found ? found : rk_comm_table_find(tally->near_misses, (RkCommKey){0, rank, op->peer});
    return found ? &g_array_index(tally->strays, RkStray, *found - 1) : NULL;
}
