#include "front_end/verdict/truncation.h"

#include "common/model/site.h"

typedef struct {
    const RkRankState *ranks;
    uint32_t size;
    const RkRankLedger *receiver;

    RkTransfer receive, send; // The first pair that was found.
    size_t n_pairs;
} Search;

static RkTransfer describe(const RkRankLedger *ledger, const RkMpiOperation *op)
{
    const RkFrame *place = rk_site_find(ledger->sites, op->site).place;
    return (RkTransfer){ledger->rank, op->call,  op->count,
                        op->datatype, op->bytes, place ? *place : (RkFrame){0}};
}

static void add_pair(Search *search, const RkMpiOperation *receive, const RkRankLedger *sender,
                     const RkMpiOperation *send)
{
    if (search->n_pairs++ == 0) {
        search->receive = describe(search->receiver, receive);
        search->send = describe(sender, send);
    }
}

static int64_t count_received(const RkRankLedger *receiver, uint32_t sender,
                              const RkMpiOperation *send)
{
    RK_FOREACH_VALUE (const RkChannel, channel, receiver->channels) {
        if (channel->comm == send->comm && channel->peer == (int32_t)sender &&
            channel->tag == send->tag) {
            return channel->received;
        }
    }
    return 0;
}

static bool is_too_long(const Search *search, const RkMpiOperation *send,
                        const RkMpiOperation *receive)
{
    return send->peer == (int32_t)search->receiver->rank && send->bytes > receive->bytes &&
           (!receive->comm || send->comm == receive->comm) &&
           (receive->tag == RK_ANY || send->tag == receive->tag);
}

// Returns the first of @sender's messages that @receive accepts and that is too long, or NULL.
static const RkMpiOperation *find_long_send(const Search *search, const RkMpiOperation *receive,
                                            const RkRankLedger *sender)
{
    const RkMpiOperation *found = NULL;
    RK_FOREACH_VALUE (const RkMpiOperation, send, sender->sends) {
        if (is_too_long(search, send, receive) &&
            send->last > count_received(search->receiver, sender->rank, send) &&
            (!found || send->order < found->order)) {
            found = send;
        }
    }
    // A blocking send enters the history only when it returns.
    RK_FOREACH_VALUE (const RkMpiOperation, op, sender->operations) {
        if (!found && op->kind >= RK_OP_SEND && op->kind <= RK_OP_BUFFERED_SEND &&
            is_too_long(search, op, receive)) {
            found = op;
        }
    }
    return found;
}

static void match_receive(Search *search, const RkMpiOperation *receive)
{
    bool is_any = receive->peer == RK_ANY;
    uint32_t end = is_any ? search->size : MIN((uint32_t)receive->peer + 1, search->size);
    for (uint32_t rank = is_any ? 0 : (uint32_t)receive->peer; rank < end; rank++) {
        const RkRankLedger *sender = search->ranks[rank].ledger;
        const RkMpiOperation *send = sender ? find_long_send(search, receive, sender) : NULL;
        if (send) {
            add_pair(search, receive, sender, send);
        }
    }
}

static const RkMpiOperation *find_same_collective(const RkRankLedger *ledger,
                                                  const RkMpiOperation *own)
{
    RK_FOREACH_VALUE (const RkMpiOperation, run, ledger->recent) {
        if (run->comm == own->comm && rk_operation_covers(run, MAX(own->number, own->last))) {
            return run;
        }
    }
    return NULL;
}

// Any rank with the larger size will do, but the root is the one that the user thinks of.
static void match_collective(Search *search, const RkMpiOperation *own)
{
    for (uint32_t i = 0; i < search->size && search->n_pairs == 0; i++) {
        uint32_t rank = (i + (uint32_t)MAX(own->peer, 0)) % search->size;
        const RkRankLedger *other = search->ranks[rank].ledger;
        const RkMpiOperation *theirs = other ? find_same_collective(other, own) : NULL;
        if (theirs && theirs->bytes > own->bytes) {
            add_pair(search, own, other, theirs);
        }
    }
}

static void match_pending(Search *search, bool is_awaited)
{
    RK_FOREACH_VALUE (const RkMpiOperation, op, search->receiver->operations) {
        if ((op->tid != 0) != is_awaited || op->bytes < 0) {
            continue;
        }
        if (op->kind == RK_OP_RECEIVE) {
            match_receive(search, op);
        } else if (op->kind == RK_OP_COLLECTIVE) {
            match_collective(search, op);
        }
    }
}

// The ledger no longer has the operation of a blocking call that has returned.
static void match_returned(Search *search, const RkFailureFacts *facts,
                           const RkReceiveFilter *filter)
{
    const RkTransfer *own = facts->receive;
    if (filter->is_known && own && own->bytes >= 0) {
        bool is_world = g_strcmp0(facts->communicator, "MPI_COMM_WORLD") == 0;
        match_receive(
            search, &(RkMpiOperation){own->call, .peer = is_world ? filter->source : RK_ANY,
                                      filter->tag, own->bytes, .count = own->count, own->datatype});
        search->receive.place = own->place;
        return;
    }
    const GArray *recent = search->receiver->recent;
    for (size_t i = recent->len; i-- > 0 && search->n_pairs == 0;) {
        const RkMpiOperation *run = &g_array_index(recent, RkMpiOperation, i);
        if (run->call == facts->call && run->bytes >= 0) {
            match_collective(search, run);
        }
    }
}

static void replace(RkTransfer **field, const RkTransfer *value)
{
    g_free(*field);
    *field = g_memdup2(value, sizeof *value);
}

void rk_truncation_find_send(RkCause *cause, const RkReceiveFilter *filter,
                             const RkRankState *ranks, uint32_t size)
{
    RkFailureFacts *facts = cause->facts;
    Search search = {ranks, size, facts->rank < size ? ranks[facts->rank].ledger : NULL};
    if (!search.receiver || facts->send) {
        return;
    }
    if (facts->returned) {
        match_returned(&search, facts, filter);
    }
    if (search.n_pairs == 0 && !(facts->returned && facts->receive)) {
        match_pending(&search, true);
    }
    // A request stays in the ledger after its wait or test has failed, and no thread then has it.
    if (search.n_pairs == 0 && !facts->receive) {
        match_pending(&search, false);
    }
    if (search.n_pairs > 0) {
        cause->kind = RK_CAUSE_TRUNCATED_MESSAGE;
        cause->certainty = search.n_pairs == 1 ? RK_CERTAINTY_PROVEN : RK_CERTAINTY_LIKELY;
        replace(&facts->receive, &search.receive);
        replace(&facts->send, &search.send);
    }
}
