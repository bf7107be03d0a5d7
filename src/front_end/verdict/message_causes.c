#include "front_end/verdict/message_causes.h"

#include "common/base/scoped.h"
#include "front_end/verdict/deadlock_proof.h"

#include <stdlib.h>

enum {
    MAX_CANDIDATES = 4096, // Pairs of a receive and a message that are weighed, in all.
    FIT_SCALE = 1 << 16,   // Below it, the nearer tag decides.
};

const RkSchema rk_envelope_facts_schema = RK_SCHEMA(
    EnvelopeFacts, RK_FIELD(RkEnvelopeFacts, receive, STRUCT, .schema = &rk_call_fact_schema),
    RK_FIELD(RkEnvelopeFacts, send, STRUCT, .schema = &rk_call_fact_schema),
    RK_FIELD(RkEnvelopeFacts, other_messages, I64), RK_FIELD(RkEnvelopeFacts, is_repeated, BOOL));

const RkSchema rk_send_facts_schema =
    RK_SCHEMA(SendFacts, RK_FIELD(RkSendFacts, send, STRUCT, .schema = &rk_call_fact_schema),
              RK_FIELD(RkSendFacts, is_synchronous, BOOL));

typedef struct {
    const RkMpiWait *wait;
    const RkStray *stray;
    const RkMpiOperation *send; // NULL if it is forgotten.
    RkCauseKind kind;
    int64_t fit;
    bool is_shared; // The receive of another rank has a message that fits as well.
} Candidate;

// Tests whether @rank will not come to take a message: it has finalized, or is in a collective.
static bool has_gone_on(const RkMpiWaits *waits, uint32_t rank)
{
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->op->kind == RK_OP_COLLECTIVE && wait->caller) {
            return true;
        }
    }
    return waits->ranks[rank].ledger->phase >= RK_PHASE_FINALIZING;
}

// Returns the one thing that keeps @wait from taking @stray, or RK_CAUSE_UNKNOWN. That messages
// from or to other ranks are pending is usual, so a wrong peer needs more evidence.
static RkCauseKind compare_envelopes(const RkMpiWaits *waits, const RkMpiWait *wait,
                                     const RkStray *stray)
{
    const RkMpiOperation *op = wait->op;
    bool has_tag = op->tag == RK_ANY || op->tag == stray->tag, has_comm = op->comm == stray->comm;
    bool has_sender = op->peer == RK_ANY || op->peer == (int32_t)stray->sender;
    bool has_receiver = stray->receiver == wait->rank;
    if (has_tag + has_comm + has_sender + has_receiver != 3 ||
        !rk_mpi_waits_is_counted(waits, stray)) {
        return RK_CAUSE_UNKNOWN;
    }
    if (!has_tag || !has_comm) {
        return has_tag ? RK_CAUSE_COMMUNICATOR_MISMATCH : RK_CAUSE_TAG_MISMATCH;
    }
    if (op->peer == RK_ANY) {
        return RK_CAUSE_UNKNOWN;
    }
    // Either the message's receiver has no use for it, or the awaited rank sends such elsewhere.
    const RkRankLedger *awaited = waits->ranks[op->peer].ledger;
    bool is_likely =
        has_sender
            ? has_gone_on(waits, stray->receiver)
            : rk_ledger_count_messages(awaited, op->comm, RK_ANY, stray->tag).sent >
                  rk_ledger_count_messages(awaited, op->comm, (int32_t)wait->rank, stray->tag).sent;
    return is_likely ? RK_CAUSE_PEER_MISMATCH : RK_CAUSE_UNKNOWN;
}

// Rates how well the data and the past of a message fit the receive. Returns 0 if not at all.
static int64_t rate(const RkMpiWaits *waits, const Candidate *candidate)
{
    const RkMpiOperation *op = candidate->wait->op, *send = candidate->send;
    const RkStray *stray = candidate->stray;
    bool is_sized = send && op->kind == RK_OP_RECEIVE && send->bytes >= 0 && op->bytes >= 0;
    bool has_size = is_sized && send->bytes == op->bytes;
    bool has_type = is_sized && send->datatype == op->datatype;
    bool has_room = !is_sized || send->bytes <= op->bytes;
    bool is_peer = candidate->kind == RK_CAUSE_PEER_MISMATCH;
    if ((is_sized && !has_room && !has_type) || (is_peer && !(has_size && has_type))) {
        return 0;
    }
    // A message with a tag that its receiver has taken before probably has a receive to come.
    bool is_new = !rk_ledger_count_messages(waits->ranks[stray->receiver].ledger, stray->comm,
                                            RK_ANY, stray->tag)
                       .received;
    int64_t points = 1 + 32 * !is_peer + 8 * has_type + 8 * has_size + 4 * has_room + 2 * is_new;
    int64_t distance = op->tag == RK_ANY ? 0 : llabs((int64_t)op->tag - stray->tag);
    return points * FIT_SCALE - MIN(distance, FIT_SCALE - 1);
}

static bool is_starved(const RkMpiWait *wait)
{
    return (wait->op->kind == RK_OP_RECEIVE || wait->op->kind == RK_OP_PROBE) &&
           wait->match == RK_MATCH_NEEDED;
}

// Returns for each rank 1 + the index of a starved receive in the blame: its own, or with @by_peer
// one that waits for it.
static uint32_t *index_receives(const RkCauseSearch *search, bool by_peer)
{
    uint32_t *indexes = g_new0(uint32_t, search->waits->size + 1);
    for (uint32_t i = search->blame->waits->len; i > 0; i--) {
        const RkMpiWait *wait = search->blame->waits->pdata[i - 1];
        if (is_starved(wait) && (!by_peer || wait->op->peer >= 0)) {
            indexes[by_peer ? (uint32_t)wait->op->peer : wait->rank] = i;
        }
    }
    return indexes;
}

static void keep_better(Candidate *best, Candidate candidate)
{
    if (candidate.fit > best->fit) {
        *best = candidate;
    } else if (best->wait && candidate.fit == best->fit &&
               candidate.wait->rank != best->wait->rank) {
        *best = candidate.wait->rank < best->wait->rank ? candidate : *best;
        best->is_shared = true;
    }
}

// Weighs @stray against the receives of one rank, from 1 + the index @from on.
static void weigh(const RkCauseSearch *search, uint32_t from, const RkStray *stray, Candidate *best,
                  int *budget)
{
    const GPtrArray *waits = search->blame->waits;
    for (size_t i = from; i && i <= waits->len && *budget > 0; i++) {
        Candidate candidate = {waits->pdata[i - 1], stray};
        if (candidate.wait->rank != ((const RkMpiWait *)waits->pdata[from - 1])->rank) {
            break;
        }
        candidate.kind = is_starved(candidate.wait)
                             ? compare_envelopes(search->waits, candidate.wait, stray)
                             : RK_CAUSE_UNKNOWN;
        if (candidate.kind) {
            --*budget;
            candidate.send = rk_stray_find_send(stray, search->waits->ranks[stray->sender].ledger);
            candidate.fit = rate(search->waits, &candidate);
            keep_better(best, candidate);
        }
    }
}

// Returns a positive number if the job's other messages have the envelope that the receive asks
// for, so that the send is the odd one; a negative one if they have the send's.
static int64_t ask_other_messages(const RkMpiWaits *waits, const Candidate *found)
{
    const RkMpiOperation *op = found->wait->op;
    const RkStray *stray = found->stray;
    int64_t balance = 0;
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        const RkRankLedger *ledger = waits->ranks[rank].ledger;
        balance += (rk_ledger_count_messages(ledger, op->comm, RK_ANY, op->tag).received > 0) -
                   (rk_ledger_count_messages(ledger, stray->comm, RK_ANY, stray->tag).received > 0);
    }
    return balance;
}

// Returns the senders and receivers of the messages that miss a receive by the two tags of @found,
// if there are several senders; else NULL. The code is then wrong for all ranks, and the job's
// other messages do not say on which side.
static RkRankSet *find_repetitions(const RkMpiWaits *waits, const Candidate *found)
{
    const GArray *strays = rk_message_tally_strays(waits->tally);
    g_autoptr(RkRankSet) senders = rk_rank_set_new();
    g_autofree bool *is_involved = g_new0(bool, waits->size);
    RK_FOREACH_VALUE (const RkStray, stray, strays) {
        RK_FOREACH_WAIT (wait, waits, stray->receiver) {
            if (stray->tag == found->stray->tag && is_starved(wait) &&
                wait->op->tag == found->wait->op->tag && wait->op->peer != RK_ANY &&
                compare_envelopes(waits, wait, stray) == RK_CAUSE_TAG_MISMATCH) {
                rk_rank_set_add(senders, stray->sender);
                is_involved[stray->sender] = is_involved[stray->receiver] = true;
            }
        }
    }
    RkRankSet *ranks = rk_rank_set_count(senders) > 1 ? rk_rank_set_new() : NULL;
    for (uint32_t rank = 0; ranks && rank < waits->size; rank++) {
        if (is_involved[rank]) {
            rk_rank_set_add(ranks, rank);
        }
    }
    return ranks;
}

static RkRankSet *choose_culprits(const RkCauseSearch *search, const Candidate *found)
{
    const RkStray *stray = found->stray;
    // If several ranks of a cycle make the mistake, it is not the cited one's alone.
    if (found->is_shared && rk_rank_set_is_empty(search->blame->ends)) {
        return NULL;
    }
    if (found->kind == RK_CAUSE_PEER_MISMATCH) {
        return rk_rank_set_new_single(stray->receiver == found->wait->rank ? stray->receiver
                                                                           : stray->sender);
    }
    int64_t balance = ask_other_messages(search->waits, found);
    if (!balance && rk_rank_set_is_empty(search->blame->ends)) {
        return NULL;
    }
    return rk_rank_set_new_single(balance > 0 ? stray->sender : stray->receiver);
}

RkCause *rk_find_wrong_envelope(const RkCauseSearch *search)
{
    const RkMpiWaits *waits = search->waits;
    if (!search->blame->waits->len) {
        return NULL;
    }
    const GArray *strays = rk_message_tally_strays(waits->tally);
    g_autofree uint32_t *own = index_receives(search, false),
                        *awaiting = index_receives(search, true);
    Candidate best = {0};
    int budget = MAX_CANDIDATES;
    RK_FOREACH_VALUE (const RkStray, stray, strays) {
        weigh(search, own[stray->receiver], stray, &best, &budget);
        weigh(search, awaiting[stray->sender], stray, &best, &budget);
    }
    if (!best.wait) {
        return NULL;
    }
    const RkStray *meant = best.stray;
    RkMpiOperation forgotten = {NULL,       RK_OP_SEND, meant->comm, (int32_t)meant->receiver,
                                meant->tag, RK_ABSENT};
    g_autoptr(RkRankSet) receiver = rk_rank_set_new_single(best.wait->rank);
    g_autoptr(RkRankSet) sender = rk_rank_set_new_single(meant->sender);
    RkEnvelopeFacts facts = {
        rk_call_fact_make(search, best.wait->rank, best.wait->op, receiver),
        rk_call_fact_make(search, meant->sender, best.send ? best.send : &forgotten, sender)};
    RK_FOREACH_VALUE (const RkStray, stray, strays) {
        facts.other_messages += stray != meant && stray->receiver == best.wait->rank;
    }
    RkRankSet *alike = best.kind == RK_CAUSE_TAG_MISMATCH ? find_repetitions(waits, &best) : NULL;
    facts.is_repeated = alike != NULL;
    RkCause *cause =
        rk_cause_new(best.kind, RK_CERTAINTY_LIKELY, &rk_envelope_facts_schema, &facts);
    cause->culprits = alike ? alike : choose_culprits(search, &best);
    return cause;
}

RkCause *rk_find_send_before_receive(const RkCauseSearch *search)
{
    const RkBlame *blame = search->blame;
    if (!blame->waits->len || !rk_rank_set_is_empty(blame->ends)) {
        return NULL;
    }
    RK_FOREACH (const RkMpiWait, wait, blame->waits) {
        if (wait->op->kind >= RK_OP_RECEIVE || wait->match < RK_MATCH_MISSING ||
            rk_deadlock_is_surely_eager(wait)) {
            return NULL;
        }
    }
    const RkMpiWait *wait = blame->waits->pdata[0];
    g_autoptr(RkRankSet) sender = rk_rank_set_new_single(wait->rank);
    RkSendFacts facts = {rk_call_fact_make(search, wait->rank, wait->op, sender),
                         wait->op->kind == RK_OP_SYNC_SEND};
    return rk_cause_new(RK_CAUSE_SEND_BEFORE_RECEIVE, RK_CERTAINTY_PROVEN, &rk_send_facts_schema,
                        &facts);
}
