#include "front_end/verdict/group_meetings.h"

#include "common/base/scoped.h"

enum {
    MAX_SIDES = 8,
};

struct RkMeetings {
    const RkRankLedger **records;
    const RkGroupOp **running;
    uint32_t size;
    GHashTable *groups; // RkJobGroup, by id.
};

static void side_free(gpointer side)
{
    rk_rank_set_free(((RkMeetingSide *)side)->ranks);
    g_free(side);
}

static void meeting_free(gpointer data)
{
    RkMeeting *meeting = data;
    g_ptr_array_unref(meeting->sides);
    rk_rank_set_free(meeting->lacking);
    rk_rank_set_free(meeting->behind);
    rk_rank_set_free(meeting->late);
    rk_rank_set_free(meeting->finished);
    g_free(meeting);
}

static void group_free(gpointer data)
{
    RkJobGroup *group = data;
    rk_rank_set_free(group->members);
    g_hash_table_unref(group->meetings);
    g_free(group);
}

static const RkGroupOp *find_running(const RkRankLedger *record)
{
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        const RkGroup *group =
            rk_group_op_is_open(op) ? rk_groups_find(record->groups, op->group) : NULL;
        if (group && group->backend == RK_GROUP_BACKEND_NCCL) {
            return op;
        }
    }
    return NULL;
}

RkMeetings *rk_meetings_new(const RkRankLedger *const *records, uint32_t size)
{
    RkMeetings meetings = {g_new(const RkRankLedger *, size), g_new(const RkGroupOp *, size), size,
                           g_hash_table_new_full(NULL, NULL, NULL, group_free)};
    for (uint32_t rank = 0; rank < size; rank++) {
        meetings.records[rank] = records[rank];
        meetings.running[rank] = records[rank] ? find_running(records[rank]) : NULL;
    }
    return g_memdup2(&meetings, sizeof meetings);
}

void rk_meetings_free(RkMeetings *meetings)
{
    if (meetings) {
        g_free((gpointer)meetings->records);
        g_free((gpointer)meetings->running);
        g_hash_table_unref(meetings->groups);
        g_free(meetings);
    }
}

const RkGroupOp *rk_meetings_running(const RkMeetings *meetings, uint32_t rank)
{
    return meetings->running[rank];
}

const RkJobGroup *rk_meetings_group(RkMeetings *meetings, const RkRankLedger *record,
                                    const RkGroupOp *op)
{
    RkJobGroup *group = g_hash_table_lookup(meetings->groups, GSIZE_TO_POINTER(op->group));
    const RkGroup *own = group ? NULL : rk_groups_find(record->groups, op->group);
    if (own) {
        group = g_new(RkJobGroup, 1);
        *group = (RkJobGroup){own, rk_group_members(record->group_members, own->id),
                              g_hash_table_new_full(NULL, NULL, NULL, meeting_free)};
        g_autoptr(RkRankSet) everyone = rk_rank_set_new();
        rk_rank_set_add_range(everyone, 0, meetings->size - 1);
        rk_rank_set_keep(group->members, everyone);
        g_hash_table_insert(meetings->groups, GSIZE_TO_POINTER(own->id), group);
    }
    return group;
}

static void join_side(RkMeeting *meeting, uint32_t rank, const RkGroupOp *op)
{
    RK_FOREACH (RkMeetingSide, side, meeting->sides) {
        if (!rk_group_ops_compare(side->op, op)) {
            rk_rank_set_add(side->ranks, rank);
            if (op->has_root && !side->op->has_root) {
                *side = (RkMeetingSide){op, rank, side->ranks};
            }
            return;
        }
    }
    if (meeting->sides->len < MAX_SIDES) {
        RkMeetingSide side = {op, rank, rk_rank_set_new_single(rank)};
        g_ptr_array_add(meeting->sides, g_memdup2(&side, sizeof side));
    }
}

typedef struct {
    RkRankSet *unknown;  // Members without a record.
    int64_t deadline_us; // When the first member's timeout ran out, or 0.
} Roll;

static void add_member(const RkMeetings *meetings, RkMeeting *meeting, uint32_t rank, Roll *roll)
{
    const RkRankLedger *record = meetings->records[rank];
    const RkGroup *own = record ? rk_groups_find(record->groups, meeting->group->group->id) : NULL;
    const RkGroupOp *op = own ? rk_group_op_find(record, own->id, meeting->number) : NULL;
    if (!record || (own && !op && own->gaps & (RK_GROUP_GAP_UNRECORDED | RK_GROUP_GAP_TORN))) {
        rk_rank_set_add(roll->unknown, rank);
    } else if (!op && (!own || own->enqueued < meeting->number)) {
        rk_rank_set_add(meeting->lacking, rank);
        meeting->is_exact &= own && !own->gaps;
    } else if (op ? op->state == RK_GROUP_OP_COMPLETED
                  : own->backend == RK_GROUP_BACKEND_NCCL && own->completed >= meeting->number) {
        rk_rank_set_add(meeting->finished, rank);
    }
    if (!op) {
        return;
    }
    join_side(meeting, rank, op);
    meeting->is_exact &= !own->gaps;
    const RkGroupOp *running = meetings->running[rank];
    if (own->backend == RK_GROUP_BACKEND_NCCL && rk_group_op_is_open(op) && running != op) {
        rk_rank_set_add(meeting->behind, rank);
    }
    int64_t time_us = rk_group_op_time(record, op);
    if (time_us && op->timeout_ms > 0 && op->timeout_ms < INT32_MAX) {
        int64_t deadline_us = time_us + op->timeout_ms * G_TIME_SPAN_MILLISECOND;
        roll->deadline_us = roll->deadline_us ? MIN(roll->deadline_us, deadline_us) : deadline_us;
    }
}

// Returns whether the collective may have failed on a member.
static bool may_have_failed(const RkMeeting *meeting)
{
    return rk_rank_set_is_empty(meeting->finished) && meeting->sides->len == 1 &&
           (rk_group_op_needs_all(((RkMeetingSide *)meeting->sides->pdata[0])->op) ||
            rk_group_op_is_open(((RkMeetingSide *)meeting->sides->pdata[0])->op));
}

static void find_late(const RkMeetings *meetings, RkMeeting *meeting, int64_t deadline_us)
{
    const RkMeetingSide *side = meeting->sides->pdata[0];
    RK_FOREACH_RANK (rank, side->ranks) {
        const RkRankLedger *record = meetings->records[rank];
        const RkGroupOp *op = rk_group_op_find(record, side->op->group, meeting->number);
        if (rk_group_op_time(record, op) > deadline_us) {
            rk_rank_set_add(meeting->late, rank);
        }
    }
}

static int compare_sides(gconstpointer a, gconstpointer b)
{
    const RkMeetingSide *x = *(RkMeetingSide *const *)a, *y = *(RkMeetingSide *const *)b;
    uint32_t counts[] = {rk_rank_set_count(x->ranks), rk_rank_set_count(y->ranks)};
    return (counts[0] < counts[1]) - (counts[0] > counts[1]);
}

static void call_roll(const RkMeetings *meetings, RkMeeting *meeting)
{
    g_autoptr(RkRankSet) unknown = rk_rank_set_new();
    Roll roll = {unknown};
    RK_FOREACH_RANK (rank, meeting->group->members) {
        add_member(meetings, meeting, rank, &roll);
    }
    g_ptr_array_sort(meeting->sides, compare_sides);
    if (roll.deadline_us && may_have_failed(meeting)) {
        find_late(meetings, meeting, roll.deadline_us);
    }
    rk_rank_set_add_all(meeting->lacking, meeting->behind);
    rk_rank_set_add_all(meeting->lacking, meeting->late);
    // A member without a record is blamed only if nothing else explains the wait.
    if (rk_rank_set_is_empty(meeting->lacking) && !rk_rank_set_is_empty(unknown)) {
        rk_rank_set_add_all(meeting->lacking, unknown);
        meeting->is_exact = false;
    }
    // All members have come, whatever the records that were read earlier say.
    if (!rk_rank_set_is_empty(meeting->finished) && meeting->sides->len == 1 &&
        rk_group_op_needs_all(((RkMeetingSide *)meeting->sides->pdata[0])->op)) {
        rk_rank_set_remove_all(meeting->lacking, meeting->group->members);
    }
}

const RkMeeting *rk_meetings_obtain(RkMeetings *meetings, const RkJobGroup *group, int64_t number)
{
    RkMeeting *meeting = g_hash_table_lookup(group->meetings, GSIZE_TO_POINTER(number));
    if (!meeting) {
        meeting = g_new(RkMeeting, 1);
        *meeting = (RkMeeting){group,
                               number,
                               g_ptr_array_new_with_free_func(side_free),
                               rk_rank_set_new(),
                               rk_rank_set_new(),
                               rk_rank_set_new(),
                               rk_rank_set_new(),
                               .is_exact = true};
        g_hash_table_insert(group->meetings, GSIZE_TO_POINTER(number), meeting);
        call_roll(meetings, meeting);
    }
    return meeting;
}
