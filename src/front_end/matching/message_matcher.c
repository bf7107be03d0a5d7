#include "front_end/matching/message_matcher.h"

#include "common/base/scoped.h"
#include "front_end/matching/signatures.h"

enum {
    MAX_GUESSES = 1000,
};

// The channel with RK_TRACE_ANY for both source and tag is the destination's waiting room. It has
// the receives whose channel is not known yet, and the later ones that those could overtake.
typedef struct {
    uint64_t context;
    int destination, source, tag;
    GQueue sends, receives;
} Channel;

static guint hash_channel(gconstpointer data)
{
    const Channel *channel = data;
    return (guint)channel->context + (guint)channel->destination * 0x9e3779b1U +
           (guint)channel->source * 0x85ebca6bU + (guint)channel->tag;
}

static gboolean equal_channels(gconstpointer a, gconstpointer b)
{
    const Channel *x = a, *y = b;
    return x->context == y->context && x->destination == y->destination && x->source == y->source &&
           x->tag == y->tag;
}

static void free_channel(gpointer data)
{
    Channel *channel = data;
    g_queue_clear_full(&channel->sends, (GDestroyNotify)rk_traced_op_unref);
    g_queue_clear_full(&channel->receives, (GDestroyNotify)rk_traced_op_unref);
    g_free(channel);
}

GHashTable *rk_channels_new(void)
{
    return g_hash_table_new_full(hash_channel, equal_channels, free_channel, NULL);
}

static bool receives(const RkTracedOp *op)
{
    return op->flags & RK_TRACE_RECEIVES;
}

static bool is_open(const RkTracedOp *op)
{
    return op->peer == RK_TRACE_ANY || op->tag == RK_TRACE_ANY;
}

static Channel channel_of(const RkTracedOp *op)
{
    int own = op->owner->rank;
    return (Channel){op->context, receives(op) ? own : op->peer, receives(op) ? op->peer : own,
                     op->tag};
}

static Channel room_of(const RkTracedOp *op)
{
    return (Channel){op->context, channel_of(op).destination, RK_TRACE_ANY, RK_TRACE_ANY};
}

static Channel *find(const RkTracedJob *job, Channel key)
{
    return g_hash_table_lookup(job->channels, &key);
}

static Channel *enqueue(Channel key, RkTracedOp *op)
{
    RkTracedJob *job = op->owner->job;
    Channel *channel = find(job, key);
    if (!channel) {
        g_hash_table_add(job->channels, channel = g_memdup2(&key, sizeof key));
    }
    g_queue_push_tail(receives(op) ? &channel->receives : &channel->sends, g_rc_box_acquire(op));
    job->n_unmatched++;
    return channel;
}

static void dequeue(GQueue *queue, GList *link)
{
    RkTracedOp *op = link->data;
    op->owner->job->n_unmatched--;
    g_queue_delete_link(queue, link);
    rk_traced_op_unref(op);
}

static void remove_if_empty(RkTracedJob *job, Channel *channel)
{
    if (!channel->sends.head && !channel->receives.head) {
        g_hash_table_remove(job->channels, channel);
    }
}

static void pair(RkTracedOp *send, RkTracedOp *receive)
{
    if (send->owner->is_unordered || receive->owner->is_unordered) {
        send->is_settled = receive->is_settled = true;
        return;
    }
    send->partner = receive->number;
    receive->partner = send->number;
    RkMpiMistake mistake = {.own = rk_traced_op_party(receive),
                            .others = {rk_traced_op_party(send)}};
    if (rk_signatures_differ(send->data, receive->data, false, &mistake)) {
        rk_traced_job_blame(send->owner->job, &mistake);
    }
}

static void match(RkTracedJob *job, Channel *channel)
{
    for (RkTracedOp *receive; channel->sends.head &&
                              (receive = g_queue_peek_head(&channel->receives)) &&
                              receive->is_certain;) {
        pair(channel->sends.head->data, receive);
        dequeue(&channel->sends, channel->sends.head);
        dequeue(&channel->receives, channel->receives.head);
    }
    remove_if_empty(job, channel);
}

static bool may_agree(int a, int b)
{
    return a == b || a == RK_TRACE_ANY || b == RK_TRACE_ANY;
}

// Tests whether a receive of @room before @end could get a message that suits @op.
static bool has_rival(const Channel *room, const GList *end, const RkTracedOp *op)
{
    for (const GList *link = room ? room->receives.head : NULL; link && link != end;
         link = link->next) {
        const RkTracedOp *rival = link->data;
        if (may_agree(rival->peer, channel_of(op).source) && may_agree(rival->tag, op->tag)) {
            return true;
        }
    }
    return false;
}

// A peer that is no longer followed may still have left the other half.
static void enter_channel(RkTracedOp *op)
{
    RkTracedJob *job = op->owner->job;
    if (rk_traced_job_ignores_messages(job, op->peer)) {
        const Channel *channel = find(job, channel_of(op));
        guint n_sends = channel ? channel->sends.length : 0;
        guint n_receives = channel ? channel->receives.length : 0;
        bool has_room = !receives(op) && !n_sends && has_rival(find(job, room_of(op)), NULL, op);
        if (!has_room && (receives(op) ? n_sends <= n_receives : n_receives <= n_sends)) {
            op->is_settled = true;
            return;
        }
    }
    match(job, enqueue(channel_of(op), op));
}

void rk_message_matcher_post(RkTracedOp *op)
{
    if (receives(op) && (is_open(op) || has_rival(find(op->owner->job, room_of(op)), NULL, op))) {
        enqueue(room_of(op), op);
    } else {
        enter_channel(op);
    }
}

static void empty_room(RkTracedJob *job, Channel key)
{
    Channel *room = find(job, key);
    for (GList *link = room ? room->receives.head : NULL, *next; link; link = next) {
        RkTracedOp *op = link->data;
        next = link->next;
        if (op->is_settled) {
            dequeue(&room->receives, link);
        } else if (!is_open(op) && !has_rival(room, link, op)) {
            enter_channel(op);
            dequeue(&room->receives, link);
        }
    }
    if (room) {
        remove_if_empty(job, room);
    }
}

void rk_message_matcher_resolve(RkTracedOp *op, const RkTraceStep *step, bool is_cancelled)
{
    RkTracedJob *job = op->owner->job;
    if (op->partner || op->is_settled) {
        return;
    }
    bool was_open = is_open(op);
    if (was_open && step->source >= 0 && step->source < job->size && step->tag >= 0) {
        op->peer = step->source;
        op->tag = step->tag;
    }
    op->is_settled = is_cancelled || is_open(op);
    op->is_certain = true;
    Channel *channel = was_open ? NULL : find(job, channel_of(op));
    GList *cancelled = channel && is_cancelled ? g_queue_find(&channel->receives, op) : NULL;
    if (cancelled) {
        dequeue(&channel->receives, cancelled);
    }
    if (channel) {
        match(job, channel);
    }
    if (was_open || is_cancelled) {
        empty_room(job, room_of(op));
    }
}

// Tests whether @channel has a send that @receive could get.
static bool suits(const Channel *channel, const RkTracedOp *receive)
{
    return channel->sends.head && channel->context == receive->context &&
           channel->destination == receive->owner->rank &&
           may_agree(receive->peer, channel->source) && may_agree(receive->tag, channel->tag);
}

// Returns the first unmatched send that suits the receive, if all that do are from one rank.
static const RkTracedOp *find_only_candidate(const RkTracedOp *receive)
{
    const RkTracedJob *job = receive->owner->job;
    for (int rank = 0; receive->peer == RK_TRACE_ANY && rank < job->size; rank++) {
        if (rank != receive->owner->rank &&
            (!job->ranks[rank] || rk_traced_job_ignores_messages(job, rank))) {
            return NULL;
        }
    }
    const RkTracedOp *first = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, job->channels);
    for (Channel *channel; g_hash_table_iter_next(&iterator, (gpointer *)&channel, NULL);) {
        const RkTracedOp *send = g_queue_peek_head(&channel->sends);
        if (!suits(channel, receive)) {
            continue;
        }
        if (first && first->owner != send->owner) {
            return NULL;
        }
        first = first && first->number < send->number ? first : send;
    }
    return first;
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
    const RkTracedOp *x = *(RkTracedOp *const *)a, *y = *(RkTracedOp *const *)b;
    return (x->number > y->number) - (x->number < y->number);
}

static GPtrArray *list_unmatched(const RkTracedJob *job, bool wants_receives)
{
    GPtrArray *ops = g_ptr_array_new_with_free_func((GDestroyNotify)rk_traced_op_unref);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, job->channels);
    for (Channel *channel; g_hash_table_iter_next(&iterator, (gpointer *)&channel, NULL);) {
        for (GList *link = wants_receives ? channel->receives.head : channel->sends.head; link;
             link = link->next) {
            g_ptr_array_add(ops, g_rc_box_acquire(link->data));
        }
    }
    g_ptr_array_sort(ops, compare_numbers);
    return ops;
}

// MPI ends the job inside the receive of a message that is too long, so that is never done.
static void resolve_unfinished(RkTracedJob *job)
{
    g_autoptr(GPtrArray) unfinished = list_unmatched(job, true);
    int n_guesses = 0;
    RK_FOREACH (RkTracedOp, op, unfinished) {
        const RkTracedOp *send =
            is_open(op) && n_guesses++ < MAX_GUESSES ? find_only_candidate(op) : NULL;
        if (send || !is_open(op)) {
            RkTraceStep step = {.source = send ? send->owner->rank : op->peer,
                                .tag = send ? send->tag : op->tag};
            rk_message_matcher_resolve(op, &step, false);
        }
    }
}

void rk_message_matcher_finish(RkTracedJob *job)
{
    resolve_unfinished(job);
    g_autoptr(GPtrArray) sends = list_unmatched(job, false);
    RK_FOREACH (RkTracedOp, send, sends) {
        const RkTracedRank *receiver = job->ranks[send->peer];
        if (receiver && receiver->finalize && !rk_traced_job_ignores_messages(job, send->peer) &&
            !rk_traced_job_ignores_messages(job, send->owner->rank) &&
            !has_rival(find(job, room_of(send)), NULL, send)) {
            send->is_settled = true;
            rk_traced_job_blame(job, &(RkMpiMistake){RK_PROBLEM_NEVER_RECEIVED,
                                                     rk_traced_op_party(send),
                                                     {{send->peer, receiver->finalize}},
                                                     {send->tag}});
        }
    }
}

const RkTracedOp *rk_message_matcher_find_near_miss(const RkTracedOp *receive)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, receive->owner->job->channels);
    for (Channel *channel; g_hash_table_iter_next(&iterator, (gpointer *)&channel, NULL);) {
        if (channel->sends.head && channel->destination == receive->owner->rank &&
            may_agree(receive->peer, channel->source)) {
            return channel->sends.head->data;
        }
    }
    return NULL;
}

bool rk_message_matcher_could_be_taken(const RkTracedOp *send)
{
    const Channel *channel = find(send->owner->job, channel_of(send));
    return (channel && channel->receives.head) ||
           has_rival(find(send->owner->job, room_of(send)), NULL, send);
}

bool rk_message_matcher_could_match(const RkTracedOp *receive)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, receive->owner->job->channels);
    for (Channel *channel; g_hash_table_iter_next(&iterator, (gpointer *)&channel, NULL);) {
        if (suits(channel, receive)) {
            return true;
        }
    }
    return false;
}
