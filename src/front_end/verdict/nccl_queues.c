#include "front_end/verdict/nccl_queues.h"

#include "common/base/scoped.h"
#include "common/model/group_records.h"
#include "front_end/verdict/group_calls.h"

typedef struct Queue Queue;

typedef struct {
    GHashTable *queues; // From a rank within it to that member's Queue.
    RkRankSet *members;
    int64_t least_enqueued;
} Comm;

// A collective, or a send with its receive.
typedef struct {
    uint64_t group;
    int64_t number, from, to; // The ranks are -1 for a collective.
    GPtrArray *queues;        // Those that have it.
    guint n_started;
    const RkGroupOp *single; // One of its operations that is alone in its batch.
    bool is_impossible;
} Meeting;

typedef struct {
    Meeting *meeting; // NULL if it waits for no other rank.
    bool has_started;
} Step;

struct Queue {
    RkRankLedger *record;
    Step *steps; // One for each operation.
    bool is_due;
};

typedef struct {
    GPtrArray *queues;
    GHashTable *comms;    // Comm, by id.
    GHashTable *meetings; // A set.
    GQueue due;           // The queues that may be able to go on.
} Run;

static guint hash_meeting(gconstpointer key)
{
    const Meeting *meeting = key;
    uint64_t hash = meeting->group + meeting->number;
    return (guint)((hash * 65599 + meeting->from) * 65599 + meeting->to);
}

static gboolean are_same_meeting(gconstpointer a, gconstpointer b)
{
    const Meeting *x = a, *y = b;
    return x->group == y->group && x->number == y->number && x->from == y->from && x->to == y->to;
}

static void meeting_free(gpointer meeting)
{
    g_ptr_array_unref(((Meeting *)meeting)->queues);
    g_free(meeting);
}

static void comm_free(gpointer data)
{
    Comm *comm = data;
    g_hash_table_unref(comm->queues);
    rk_rank_set_free(comm->members);
    g_free(comm);
}

static void queue_free(gpointer queue)
{
    g_free(((Queue *)queue)->steps);
    g_free(queue);
}

static void add_queue(Run *run, RkRankLedger *record)
{
    rk_group_record_own_tables(record);
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){record, g_new0(Step, record->group_ops->len), true};
    g_ptr_array_add(run->queues, queue);
    g_queue_push_tail(&run->due, queue);
    RK_FOREACH_VALUE (const RkGroup, group, record->groups) {
        Comm *comm = g_hash_table_lookup(run->comms, GSIZE_TO_POINTER(group->id));
        if (!comm) {
            comm = g_new(Comm, 1);
            *comm = (Comm){g_hash_table_new(NULL, NULL), rk_rank_set_new(), INT64_MAX};
            g_hash_table_insert(run->comms, GSIZE_TO_POINTER(group->id), comm);
        }
        g_hash_table_insert(comm->queues, GINT_TO_POINTER(group->own_rank), queue);
        rk_rank_set_add(comm->members, record->rank);
        comm->least_enqueued = MIN(comm->least_enqueued, group->enqueued);
    }
}

static const Queue *find_member(const Run *run, uint64_t group, int32_t rank)
{
    const Comm *comm = g_hash_table_lookup(run->comms, GSIZE_TO_POINTER(group));
    return comm ? g_hash_table_lookup(comm->queues, GINT_TO_POINTER(rank)) : NULL;
}

static const RkGroupOp *op_at(const RkRankLedger *record, guint index)
{
    return index < record->group_ops->len ? &g_array_index(record->group_ops, RkGroupOp, index)
                                          : NULL;
}

// NCCL launches a batch before its thread goes on. An older message without a peer was dropped.
static bool awaits_launch(const RkRankLedger *record, const RkGroupOp *op)
{
    return op->kind == RK_GROUP_OP_MESSAGES && op->state == RK_GROUP_OP_PENDING &&
           op->batch == op_at(record, record->group_ops->len - 1)->batch;
}

// Tests whether the peer of the message @op, of the member @own_rank, has yet to enqueue its side.
static bool is_unanswered(const Run *run, const RkGroupOp *op, int32_t own_rank)
{
    const Queue *peer = find_member(run, op->group, op->peer);
    if (!peer || rk_groups_find(peer->record->groups, op->group)->lacks_messages) {
        return false;
    }
    RK_FOREACH_VALUE (const RkChannel, channel, peer->record->channels) {
        if (channel->comm == op->group && channel->peer == own_rank &&
            (op->kind == RK_GROUP_OP_SEND ? channel->received : channel->sent) >= op->number) {
            return false;
        }
    }
    RK_FOREACH_VALUE (const RkGroupOp, other, peer->record->group_ops) {
        if (other->group == op->group && awaits_launch(peer->record, other)) {
            return false;
        }
    }
    return true;
}

static Meeting *obtain_meeting(const Run *run, const RkGroupOp *op, int32_t own_rank)
{
    bool is_send = op->kind == RK_GROUP_OP_SEND, is_collective = op->kind == RK_GROUP_OP_COLLECTIVE;
    Meeting key = {op->group, op->number, -1, -1};
    if (!is_collective) {
        key.from = is_send ? own_rank : op->peer;
        key.to = is_send ? op->peer : own_rank;
    }
    Meeting *meeting = g_hash_table_lookup(run->meetings, &key);
    if (!meeting) {
        const Comm *comm = g_hash_table_lookup(run->comms, GSIZE_TO_POINTER(op->group));
        key.queues = g_ptr_array_new();
        key.is_impossible =
            is_collective ? comm->least_enqueued < op->number : is_unanswered(run, op, own_rank);
        meeting = g_memdup2(&key, sizeof key);
        g_hash_table_add(run->meetings, meeting);
    }
    return meeting;
}

// NCCL sorts the collectives of a batch, so those may differ in their order.
static void compare_calls(Meeting *meeting, const RkRankLedger *record, guint index)
{
    const RkGroupOp *op = op_at(record, index);
    const RkGroupOp *before = op_at(record, index - 1), *after = op_at(record, index + 1);
    if ((before && before->batch == op->batch) || (after && after->batch == op->batch)) {
        return;
    }
    meeting->is_impossible |= meeting->single && rk_group_ops_compare(meeting->single, op);
    meeting->single = op;
}

static void join_meetings(const Run *run, Queue *queue)
{
    const RkRankLedger *record = queue->record;
    for (guint i = 0; i < record->group_ops->len; i++) {
        RkGroupOp *op = &g_array_index(record->group_ops, RkGroupOp, i);
        const RkGroup *group = rk_groups_find(record->groups, op->group);
        if (!group || op->state != RK_GROUP_OP_PENDING) {
            op->state = RK_GROUP_OP_ENDED;
        } else if (op->kind != RK_GROUP_OP_MESSAGES) {
            Meeting *meeting = queue->steps[i].meeting = obtain_meeting(run, op, group->own_rank);
            g_ptr_array_add(meeting->queues, queue);
            if (op->kind == RK_GROUP_OP_COLLECTIVE) {
                compare_calls(meeting, record, i);
            }
        }
    }
}

static bool is_over(const Meeting *meeting)
{
    return !meeting->is_impossible && meeting->n_started == meeting->queues->len;
}

static void start(Run *run, Step *step)
{
    step->has_started = true;
    if (step->meeting) {
        step->meeting->n_started++;
    }
    RK_FOREACH (Queue, queue,
                step->meeting && is_over(step->meeting) ? step->meeting->queues : NULL) {
        if (!queue->is_due) {
            queue->is_due = true;
            g_queue_push_tail(&run->due, queue);
        }
    }
}

// @open has the first pending operation of each pair of a stream and a communicator.
static bool is_held_up(const GPtrArray *open, const RkGroupOp *op, bool *is_first)
{
    bool is_held = false;
    *is_first = true;
    RK_FOREACH (const RkGroupOp, other, open) {
        is_held |=
            other->batch != op->batch && (other->stream == op->stream || other->group == op->group);
        *is_first &= other->stream != op->stream || other->group != op->group;
    }
    return is_held;
}

static void advance(Run *run, const Queue *queue)
{
    const RkRankLedger *record = queue->record;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < record->group_ops->len; i++) {
        RkGroupOp *op = &g_array_index(record->group_ops, RkGroupOp, i);
        Step *step = &queue->steps[i];
        if (op->state != RK_GROUP_OP_PENDING) {
            continue;
        }
        bool is_first;
        if (!is_held_up(open, op, &is_first) && !step->has_started) {
            start(run, step);
        }
        if (step->has_started &&
            (step->meeting ? is_over(step->meeting) : !awaits_launch(record, op))) {
            op->state = RK_GROUP_OP_ENDED;
        } else if (is_first) {
            g_ptr_array_add(open, op);
        }
    }
}

// The messages of a batch share a number, as they do under PyTorch.
static void make_global(const Run *run, RkGroupOp *op)
{
    bool has_peer = op->kind == RK_GROUP_OP_SEND || op->kind == RK_GROUP_OP_RECEIVE;
    const Queue *other = find_member(run, op->group, has_peer ? op->peer : op->root);
    op->kind = has_peer && !other ? RK_GROUP_OP_MESSAGES : op->kind;
    op->peer = has_peer && other ? (int32_t)other->record->rank : 0;
    op->has_root &= other != NULL;
    op->root = op->has_root ? (int32_t)other->record->rank : 0;
    op->number = op->kind == RK_GROUP_OP_COLLECTIVE ? op->number : op->batch;
}

static void publish(const Run *run, RkRankLedger *record)
{
    RK_FOREACH_VALUE (RkGroupOp, op, record->group_ops) {
        make_global(run, op);
    }
    RK_FOREACH_VALUE (RkGroup, group, record->groups) {
        const Comm *comm = g_hash_table_lookup(run->comms, GSIZE_TO_POINTER(group->id));
        rk_group_add_members(record->group_members, group->id, comm->members);
        group->gaps |= rk_rank_set_count(comm->members) < group->size ? RK_GROUP_GAP_MEMBERS : 0;
        group->is_local = false;
        RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
            if (op->group == group->id && op->kind == RK_GROUP_OP_COLLECTIVE &&
                op->state == RK_GROUP_OP_PENDING) {
                group->completed = CLAMP(op->number - 1, 0, group->completed);
            }
        }
    }
}

void rk_nccl_queues_run(GPtrArray *records)
{
    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func(queue_free);
    g_autoptr(GHashTable) comms = g_hash_table_new_full(NULL, NULL, NULL, comm_free);
    g_autoptr(GHashTable) meetings =
        g_hash_table_new_full(hash_meeting, are_same_meeting, meeting_free, NULL);
    Run run = {queues, comms, meetings};
    RK_FOREACH (RkRankLedger, record, records) {
        if (record->groups->len && g_array_index(record->groups, RkGroup, 0).is_local) {
            add_queue(&run, record);
        }
    }
    RK_FOREACH (Queue, queue, queues) {
        join_meetings(&run, queue);
    }
    for (Queue *queue; (queue = g_queue_pop_head(&run.due));) {
        queue->is_due = false;
        advance(&run, queue);
    }
    RK_FOREACH (const Queue, queue, queues) {
        publish(&run, queue->record);
    }
}
