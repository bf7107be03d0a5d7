#include "front_end/verdict/message_tally.h"

#include "common/base/scoped.h"

#include <stdlib.h>

typedef struct {
    uint64_t comm;
    int32_t sender, tag; // Each may be RK_ANY.
} Envelope;

typedef struct {
    Envelope envelope;
    int64_t count;
} Sent;

/** One receiver's counts for an envelope. */
typedef struct {
    Envelope envelope;
    int64_t sent, received;
    int64_t available; // Messages sent and not received that fit the envelope.
    uint32_t posted;   // Pending receives with just this envelope.
    uint32_t served;   // How many of those have been matched so far.
    uint32_t stray;    // 1 + an index into the strays, or 0.
    bool is_pending;   // A receive or a probe has it.
    // These two are the same for all tags of a sender.
    bool blurred; // Some tags were counted together, so only the total is exact.
    bool vague;   // A message may be available with any tag.
} Counts;

/** Of a job with a million ranks it must take little time, so it has arrays and no hash table. */
struct RkMessageTally {
    uint32_t size;
    // Counts, by receiver and envelope. Those of which all is received are left out, unless
    // pending.
    GArray *counts;
    size_t *starts; // Where each receiver's begin.
    GArray *strays;
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_envelopes(const void *a, const void *b)
{
    const Envelope *x = a, *y = b;
    return x->comm != y->comm       ? ORDER(x->comm, y->comm)
           : x->sender != y->sender ? ORDER(x->sender, y->sender)
                                    : ORDER(x->tag, y->tag);
}

static Counts *search(Counts *counts, size_t n, Envelope envelope)
{
    return n ? bsearch(&envelope, counts, n, sizeof *counts, compare_envelopes) : NULL;
}

static Counts *counts_of(const RkMessageTally *tally, uint32_t receiver, size_t *n)
{
    *n = receiver < tally->size ? tally->starts[receiver + 1] - tally->starts[receiver] : 0;
    return *n ? &g_array_index(tally->counts, Counts, tally->starts[receiver]) : NULL;
}

static Counts *find(const RkMessageTally *tally, uint32_t receiver, Envelope envelope)
{
    size_t n;
    Counts *counts = counts_of(tally, receiver, &n);
    return search(counts, n, envelope);
}

// Returns the @i-th of the four envelopes that a receive may have to take a message with @exact.
static Envelope widen(Envelope exact, int i)
{
    return (Envelope){exact.comm, i & 1 ? RK_ANY : exact.sender, i & 2 ? RK_ANY : exact.tag};
}

// Returns what was sent, by receiver. Sets @ends to where each receiver's part ends.
static Sent *sort_by_receiver(const RkRankState *ranks, uint32_t size, size_t *ends)
{
    size_t total = 0;
    Sent *sent = NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t rank = 0; rank < size; rank++) {
            const GArray *channels = ranks[rank].ledger ? ranks[rank].ledger->channels : NULL;
            for (guint i = 0; channels && i < channels->len; i++) {
                const RkChannel *channel = &g_array_index(channels, RkChannel, i);
                if (channel->sent && pass == 1) {
                    sent[ends[channel->peer]] =
                        (Sent){{channel->comm, (int32_t)rank, channel->tag}, channel->sent};
                }
                ends[channel->peer] += channel->sent != 0;
            }
        }
        for (uint32_t rank = 0; pass == 0 && rank < size; rank++) {
            total += ends[rank];
            ends[rank] = total - ends[rank];
        }
        sent = sent ? sent : g_new0(Sent, total + 1);
    }
    return sent;
}

// Fills @list with the counts of one receiver, whose @ledger may be NULL, sorted and merged.
static void gather(GArray *list, const Sent *sent, size_t n_sent, const RkRankLedger *ledger)
{
    g_array_set_size(list, n_sent + (ledger ? ledger->channels->len + ledger->operations->len : 0));
    Counts *counts = (Counts *)list->data;
    size_t n = 0, kept = 0;
    for (size_t i = 0; i < n_sent; i++) {
        counts[n++] = (Counts){sent[i].envelope, .sent = sent[i].count};
    }
    for (guint i = 0; ledger && i < ledger->channels->len; i++) {
        const RkChannel *channel = &g_array_index(ledger->channels, RkChannel, i);
        counts[n] =
            (Counts){{channel->comm, channel->peer, channel->tag}, .received = channel->received};
        n += channel->received != 0;
    }
    for (guint i = 0; ledger && i < ledger->operations->len; i++) {
        const RkMpiOperation *op = &g_array_index(ledger->operations, RkMpiOperation, i);
        counts[n] = (Counts){
            {op->comm, op->peer, op->tag}, .posted = op->kind == RK_OP_RECEIVE, .is_pending = true};
        n += op->kind == RK_OP_RECEIVE || op->kind == RK_OP_PROBE;
    }
    if (n > 1) {
        qsort(counts, n, sizeof *counts, compare_envelopes);
    }
    for (size_t i = 0; i < n; i++) {
        if (kept && compare_envelopes(&counts[kept - 1], &counts[i]) == 0) {
            counts[kept - 1].sent += counts[i].sent;
            counts[kept - 1].received += counts[i].received;
            counts[kept - 1].posted += counts[i].posted;
            counts[kept - 1].is_pending |= counts[i].is_pending;
        } else {
            counts[kept++] = counts[i];
        }
    }
    g_array_set_size(list, kept);
}

// Sets the flags of the counts that have the communicator and sender of the first of @n. Returns
// how many those are.
static size_t flag_sender(Counts *counts, size_t n)
{
    int64_t balance = 0;
    bool blurred = false, has_excess = false;
    size_t end = 0;
    for (; end < n && counts[end].envelope.comm == counts->envelope.comm &&
           counts[end].envelope.sender == counts->envelope.sender;
         end++) {
        balance += counts[end].sent - counts[end].received;
        blurred |= counts[end].envelope.tag == RK_OTHER_TAGS;
        // The sender went on after its ledger was copied, or sends by calls that are not recorded.
        has_excess |= counts[end].received > counts[end].sent;
    }
    for (size_t i = 0; i < end; i++) {
        counts[i].blurred = blurred;
        counts[i].vague = blurred ? balance != 0 : has_excess;
    }
    return end;
}

static void settle(Counts *counts, size_t n)
{
    for (size_t i = 0; i < n;) {
        i += flag_sender(&counts[i], n - i);
    }
    // RK_ANY sorts first, so going backwards meets a communicator's senders before it.
    bool one_is_vague = false;
    for (size_t i = n; i-- > 0;) {
        Counts *exact = &counts[i];
        one_is_vague =
            exact->vague || (one_is_vague && exact[1].envelope.comm == exact->envelope.comm);
        exact->vague |= one_is_vague && exact->envelope.sender == RK_ANY;
        for (int k = 0; !exact->blurred && exact->sent > exact->received && k < 4; k++) {
            Counts *wider = search(counts, n, widen(exact->envelope, k));
            if (wider) {
                wider->available += exact->sent - exact->received;
            }
        }
    }
}

// Returns how many pending receives could take a message with the envelope @exact.
static int64_t count_takers(const RkMessageTally *tally, uint32_t receiver, Envelope exact)
{
    int64_t takers = 0;
    for (int i = 0; i < 4; i++) {
        const Counts *counts = find(tally, receiver, widen(exact, i));
        takers += counts ? counts->posted : 0;
    }
    return takers;
}

static void add_strays(RkMessageTally *tally, const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkChannel, channel, ledger->channels) {
        Envelope envelope = {channel->comm, (int32_t)ledger->rank, channel->tag};
        Counts *exact = channel->sent ? find(tally, channel->peer, envelope) : NULL;
        if (!exact || exact->available == 0) {
            continue;
        }
        RkStray stray = {channel->comm, ledger->rank, channel->peer, channel->tag,
                         exact->available - count_takers(tally, channel->peer, envelope)};
        if (stray.count > 0) {
            g_array_append_val(tally->strays, stray);
            exact->stray = tally->strays->len;
        }
    }
}

RkMessageTally *rk_message_tally_new(const RkRankState *ranks, uint32_t size)
{
    RkMessageTally *tally = g_new(RkMessageTally, 1);
    *tally = (RkMessageTally){size, g_array_new(false, false, sizeof(Counts)),
                              g_new0(size_t, size + 1), g_array_new(false, false, sizeof(RkStray))};
    g_autofree size_t *ends = g_new0(size_t, size + 1);
    g_autofree Sent *sent = sort_by_receiver(ranks, size, ends);
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(Counts));
    for (uint32_t rank = 0; rank < size; rank++) {
        size_t start = rank ? ends[rank - 1] : 0;
        gather(list, sent + start, ends[rank] - start, ranks[rank].ledger);
        settle((Counts *)list->data, list->len);
        RK_FOREACH_VALUE (const Counts, counts, list) {
            if (counts->sent != counts->received || counts->is_pending || counts->vague) {
                g_array_append_val(tally->counts, *counts);
            }
        }
        tally->starts[rank + 1] = tally->counts->len;
    }
    for (uint32_t rank = 0; rank < size; rank++) {
        if (ranks[rank].ledger) {
            add_strays(tally, ranks[rank].ledger);
        }
    }
    return tally;
}

void rk_message_tally_free(RkMessageTally *tally)
{
    g_array_unref(tally->counts);
    g_free(tally->starts);
    g_array_unref(tally->strays);
    g_free(tally);
}

// Receives with different envelopes may compete for a message too. Each then counts as matched,
// which can cost a proof but never makes a false one.
static RkMatch match_receive(RkMessageTally *tally, uint32_t rank, const RkMpiOperation *op)
{
    Counts *counts = find(tally, rank, (Envelope){op->comm, op->peer, op->tag});
    if (!counts || counts->vague) {
        return RK_MATCH_UNKNOWN;
    }
    int64_t earlier = op->kind == RK_OP_RECEIVE ? counts->served++ : 0;
    return counts->available > earlier ? RK_MATCH_FOUND : RK_MATCH_NEEDED;
}

static RkMatch match_send(const RkMessageTally *tally, uint32_t rank, const RkMpiOperation *op)
{
    Envelope envelope = {op->comm, (int32_t)rank, op->tag};
    const Counts *counts = find(tally, op->peer, envelope);
    // Without counts all was received, or the send was counted among the other tags.
    counts =
        counts ? counts : find(tally, op->peer, (Envelope){op->comm, (int32_t)rank, RK_OTHER_TAGS});
    if (!counts || counts->vague || counts->blurred) {
        return counts && counts->vague ? RK_MATCH_UNKNOWN : RK_MATCH_FOUND;
    }
    // Messages with one envelope are matched in the order in which they were sent.
    if (op->number <= counts->received + count_takers(tally, op->peer, envelope)) {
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
    size_t n;
    const Counts *counts = counts_of(tally, rank, &n);
    uint32_t on_same_comm = 0, on_any = 0;
    for (size_t i = 0; i < n; i++) {
        if (op->peer == RK_ANY || op->peer == counts[i].envelope.sender) {
            on_any = MAX(on_any, counts[i].stray);
            on_same_comm =
                MAX(on_same_comm, counts[i].envelope.comm == op->comm ? counts[i].stray : 0);
        }
    }
    uint32_t stray = on_same_comm ? on_same_comm : on_any;
    return stray ? &g_array_index(tally->strays, RkStray, stray - 1) : NULL;
}

RkChannel rk_ledger_count_messages(const RkRankLedger *ledger, uint64_t comm, int32_t peer,
                                   int32_t tag)
{
    RkChannel sum = {0};
    for (size_t i = 0; ledger && i < ledger->channels->len; i++) {
        const RkChannel *channel = &g_array_index(ledger->channels, RkChannel, i);
        if (channel->comm == comm && channel->tag == tag &&
            (peer == RK_ANY || channel->peer == peer)) {
            sum.sent += channel->sent;
            sum.received += channel->received;
        }
    }
    return sum;
}

const RkMpiOperation *rk_stray_find_send(const RkStray *stray, const RkRankLedger *sender)
{
    int64_t number =
        rk_ledger_count_messages(sender, stray->comm, (int32_t)stray->receiver, stray->tag).sent -
        stray->count + 1;
    const GArray *tables[] = {sender->operations, sender->sends};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        RK_FOREACH_VALUE (const RkMpiOperation, op, tables[i]) {
            if (op->kind >= RK_OP_SEND && op->kind < RK_OP_RECEIVE && op->comm == stray->comm &&
                op->peer == (int32_t)stray->receiver && op->tag == stray->tag &&
                op->number <= number && number <= MAX(op->number, op->last)) {
                return op;
            }
        }
    }
    return NULL;
}
