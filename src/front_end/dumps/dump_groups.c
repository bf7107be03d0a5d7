#include "front_end/dumps/dump_groups.h"

#include "common/base/scoped.h"
#include "front_end/verdict/group_calls.h"

#include <string.h>

// A group of which some dump has entries.
typedef struct {
    RkGroup model; // As the first of them has it.
    RkRankSet *members;
    GArray *runs;     // The same, as RkMemberRun.
    bool is_listed;   // By a dump. Otherwise its members are those that were seen to be.
    bool is_pending;  // A member has a pending operation in it.
    bool is_counted;  // Its counters are those of its collectives.
    bool is_nameless; // Groups of this name on different ranks may be different groups.
} JobGroup;

static void job_group_free(gpointer data)
{
    JobGroup *group = data;
    rk_rank_set_free(group->members);
    g_array_unref(group->runs);
    g_free(group);
}

static bool is_default(const RkGroup *group)
{
    return g_strcmp0(group->description, "default_pg") == 0 || strcmp(group->name, "0") == 0;
}

bool rk_dumps_tell_size(const GPtrArray *dumps)
{
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        for (guint i = 0; dump && i < dump->groups->len; i++) {
            const RkDumpedGroup *group = &g_array_index(dump->groups, RkDumpedGroup, i);
            if (group->members && strcmp(group->name, "0") == 0) {
                return true;
            }
        }
    }
    return false;
}

static void note_group(GHashTable *by_id, GPtrArray *groups, const RkFlightDump *dump,
                       const RkGroup *own)
{
    const RkRankLedger *record = dump->record;
    JobGroup *group = g_hash_table_lookup(by_id, GSIZE_TO_POINTER(own->id));
    if (!group) {
        group = g_new(JobGroup, 1);
        *group = (JobGroup){*own, rk_group_members(record->group_members, own->id),
                            g_array_new(false, false, sizeof(RkMemberRun)), own->size > 0,
                            .is_counted = own->backend == RK_GROUP_BACKEND_NCCL};
        g_hash_table_insert(by_id, GSIZE_TO_POINTER(own->id), group);
        g_ptr_array_add(groups, group);
    }
    rk_rank_set_add(group->members, record->rank);
    group->is_pending |= own->completed < own->enqueued;
    group->is_counted &= !rk_flight_dump_find_group(dump, own->name)->has_messages;
    group->is_nameless |= dump->lacks_names && !is_default(own);
}

static GPtrArray *list_groups(const GPtrArray *dumps)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(job_group_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        for (guint i = 0; dump && i < dump->record->groups->len; i++) {
            note_group(by_id, groups, dump, &g_array_index(dump->record->groups, RkGroup, i));
        }
    }
    return groups;
}

static int64_t number_of(const char *name)
{
    gint64 number = -1;
    g_ascii_string_to_signed(name, 10, 0, INT32_MAX, &number, NULL);
    return number;
}

// Names count all the job's groups, and ids only those of which the rank is a member. So a rank is
// in every group between two whose names are as far apart as their ids. The first has both 0.
static bool must_be_member(const RkFlightDump *dump, int64_t number)
{
    int64_t below = 0, skipped = 0;
    RK_FOREACH_VALUE (const RkDumpedGroup, group, dump->groups) {
        int64_t own = group->pg_id < 0 ? -1 : number_of(group->name);
        if (own > below && own < number) {
            below = own;
            skipped = own - group->pg_id;
        }
    }
    RK_FOREACH_VALUE (const RkDumpedGroup, group, dump->groups) {
        int64_t own = group->pg_id < 0 ? -1 : number_of(group->name);
        if (number >= 0 && own > number && own - group->pg_id == skipped) {
            return true;
        }
    }
    return false;
}

static void infer_members(JobGroup *group, const GPtrArray *dumps)
{
    // An operation waits only for another rank.
    if (is_default(&group->model) || (dumps->len == 2 && group->is_pending)) {
        rk_rank_set_add_range(group->members, 0, dumps->len - 1);
    }
    int64_t number = number_of(group->model.name);
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        if (dump && group->is_pending && must_be_member(dump, number)) {
            rk_rank_set_add(group->members, dump->record->rank);
        }
    }
}

// Returns @group as a member has it whose dump has no entry of it.
static RkGroup count_without_entries(const JobGroup *group, const RkFlightDump *dump)
{
    RkGroup own = group->model;
    const RkDumpedGroup *counters = rk_flight_dump_find_group(dump, own.name);
    bool is_counted = group->is_counted && counters && counters->enqueued >= 0;
    own.enqueued = is_counted ? MIN(counters->enqueued, INT64_C(1) << 46) : 0;
    own.completed = is_counted ? CLAMP(counters->completed, 0, own.enqueued) : 0;
    own.gaps &= RK_GROUP_GAP_MEMBERS;
    own.gaps |= is_counted || dump->is_whole ? 0 : RK_GROUP_GAP_COUNT;
    return own;
}

static void give_group(const JobGroup *group, const RkFlightDump *dump, bool has_all_members)
{
    RkRankLedger *record = dump->record;
    RkGroup *own = (RkGroup *)rk_groups_find(record->groups, group->model.id);
    if (!own || !group->is_listed) {
        g_array_append_vals(record->group_members, group->runs->data, group->runs->len);
    }
    RkGroup counted = count_without_entries(group, dump);
    if (!own) {
        g_array_append_val(record->groups, counted);
        own = &g_array_index(record->groups, RkGroup, record->groups->len - 1);
    } else if (!own->enqueued) { // It has only sends and receives.
        own->gaps |= counted.gaps;
    }
    own->size = rk_rank_set_count(group->members);
    own->gaps &= has_all_members ? ~(uint32_t)RK_GROUP_GAP_MEMBERS : UINT32_MAX;
}

// Returns the member that has come furthest, or NULL unless all have a dump. Sets *@enqueued to the
// last collective that all have enqueued.
static const RkRankLedger *find_furthest(const JobGroup *group, const GPtrArray *dumps,
                                         int64_t *enqueued)
{
    const RkRankLedger *furthest = NULL;
    int64_t completed = -1;
    *enqueued = INT64_MAX;
    RK_FOREACH_RANK (rank, group->members) {
        const RkFlightDump *dump = dumps->pdata[rank];
        const RkGroup *own = dump ? rk_groups_find(dump->record->groups, group->model.id) : NULL;
        if (!own) {
            return NULL;
        }
        *enqueued = MIN(*enqueued, own->enqueued);
        furthest = own->completed > completed ? dump->record : furthest;
        completed = MAX(completed, own->completed);
    }
    return furthest;
}

// gloo marks an entry a moment after the call has returned, so a dump may come in between. A
// collective that all have enqueued alike, and that is over on one member, is taken to be over.
static void end_unmarked(const JobGroup *group, const GPtrArray *dumps)
{
    int64_t enqueued;
    const RkRankLedger *furthest = find_furthest(group, dumps, &enqueued);
    for (uint32_t rank = 0;
         furthest && (rank = rk_rank_set_next(group->members, rank)) != RK_NO_RANK; rank++) {
        const RkRankLedger *record = ((const RkFlightDump *)dumps->pdata[rank])->record;
        RkGroup *own = (RkGroup *)rk_groups_find(record->groups, group->model.id);
        RK_FOREACH_VALUE (RkGroupOp, op, record->group_ops) {
            bool is_next = op->group == own->id && op->kind == RK_GROUP_OP_COLLECTIVE &&
                           op->number == own->completed + 1 && op->number <= enqueued;
            const RkGroupOp *other =
                is_next ? rk_group_op_find(furthest, own->id, op->number) : NULL;
            if (other && other->state == RK_GROUP_OP_ENDED && !rk_group_ops_compare(op, other)) {
                op->state = RK_GROUP_OP_ENDED;
                own->completed++;
            }
        }
    }
}

bool rk_dumps_complete_groups(const GPtrArray *dumps)
{
    g_autoptr(GPtrArray) groups = list_groups(dumps);
    bool may_lack_members = false;
    RK_FOREACH (JobGroup, group, groups) {
        if (!group->is_listed && !group->is_nameless) {
            infer_members(group, dumps);
        }
        bool has_all = group->is_listed || rk_rank_set_count(group->members) == dumps->len;
        may_lack_members |= group->is_pending && (!has_all || group->is_nameless);
        rk_group_add_members(group->runs, group->model.id, group->members);
        RK_FOREACH_RANK (rank, group->members) {
            if (dumps->pdata[rank] && (group->is_listed || !group->is_nameless)) {
                give_group(group, dumps->pdata[rank], has_all);
            }
        }
        if (group->is_pending && group->model.backend == RK_GROUP_BACKEND_GLOO) {
            end_unmarked(group, dumps);
        }
    }
    return may_lack_members;
}
