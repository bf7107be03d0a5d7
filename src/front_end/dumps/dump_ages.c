#include "front_end/dumps/dump_ages.h"

#include "common/base/scoped.h"
#include "front_end/verdict/group_calls.h"

// How far apart the clocks of two hosts may be: at worst, and as a rule.
#define WORST_SKEW_US G_TIME_SPAN_MINUTE
#define USUAL_SKEW_US (2 * G_TIME_SPAN_SECOND)
#define LONG_US (5 * G_TIME_SPAN_SECOND) // No longer wait is taken for a usual one.

enum {
    LEAST_HISTORY = 16, // Operations, by which a job's pace is known.
    MOST_AT_ONCE = 64,  // So many collectives may be under way together, and fail together.
};

// What the dumps show of one group.
typedef struct {
    const RkFlightDump *newest; // The member's whose last entry is the latest.
    int64_t completed;          // The last collective that all members are known to have enqueued.
} Progress;

// gloo records a collective that has failed like one that has completed. But a rank goes no further
// after a failure, except that DDP's backward pass enqueues several at once.
static bool has_completed(const RkFlightDump *dump, const RkGroupOp *op)
{
    if (op->state != RK_GROUP_OP_ENDED) {
        return op->state == RK_GROUP_OP_COMPLETED;
    }
    const RkRankLedger *record = dump->record;
    int64_t n_later = rk_groups_find(record->groups, op->group)->completed - op->number;
    int64_t age_ms = (dump->written_us - rk_group_op_time(record, op)) / G_TIME_SPAN_MILLISECOND;
    return n_later >= MOST_AT_ONCE ||
           (n_later > 0 && dump->written_us && age_ms < op->timeout_ms &&
            g_strcmp0(rk_site_find(record->sites, op->site).origin.call, "backward") != 0);
}

static GHashTable *measure_progress(const GPtrArray *dumps, const RkRankSet *left_out)
{
    GHashTable *groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        if (!dump || rk_rank_set_contains(left_out, dump->record->rank)) {
            continue;
        }
        RK_FOREACH_VALUE (const RkGroupOp, op, dump->record->group_ops) {
            Progress *progress = g_hash_table_lookup(groups, GSIZE_TO_POINTER(op->group));
            if (!progress) {
                progress = g_memdup2(&(Progress){dump}, sizeof *progress);
                g_hash_table_insert(groups, GSIZE_TO_POINTER(op->group), progress);
            }
            progress->newest = dump->last_us > progress->newest->last_us ? dump : progress->newest;
            if (op->number > progress->completed && has_completed(dump, op) &&
                rk_group_op_needs_all(op)) {
                progress->completed = op->number;
            }
        }
    }
    return groups;
}

// Returns the first collective of @group in @record whose number is above @number, or NULL.
static const RkGroupOp *find_after(const RkRankLedger *record, uint64_t group, int64_t number)
{
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        if (op->group == group && op->kind == RK_GROUP_OP_COLLECTIVE && op->number > number) {
            return op;
        }
    }
    return NULL;
}

static bool is_of_earlier_run(const RkFlightDump *dump, GHashTable *groups)
{
    RK_FOREACH_VALUE (const RkGroup, group, dump->record->groups) {
        const Progress *progress = g_hash_table_lookup(groups, GSIZE_TO_POINTER(group->id));
        const RkRankLedger *other = progress ? progress->newest->record : NULL;
        const RkGroupOp *op = other ? find_after(other, group->id, 0) : NULL;
        if (op && dump->last_us && op->number < group->completed && rk_group_op_needs_all(op) &&
            rk_group_op_time(other, op) - WORST_SKEW_US > dump->last_us) {
            return true;
        }
    }
    return false;
}

static void compare_with_progress(const RkFlightDump *dump, GHashTable *groups, RkDumpAges *ages)
{
    RK_FOREACH_VALUE (RkGroup, group, dump->record->groups) {
        const Progress *progress = g_hash_table_lookup(groups, GSIZE_TO_POINTER(group->id));
        if (!progress || group->gaps & (RK_GROUP_GAP_COUNT | RK_GROUP_GAP_RENEWED)) {
            continue;
        }
        const RkRankLedger *other = progress->newest->record;
        const RkGroupOp *next = find_after(other, group->id, group->enqueued);
        if (progress->completed > group->enqueued) {
            rk_rank_set_add(ages->overtaken, dump->record->rank);
        } else if (next && dump->written_us &&
                   rk_group_op_time(other, next) - USUAL_SKEW_US > dump->written_us) {
            rk_rank_set_add(ages->early, dump->record->rank);
            group->gaps |= RK_GROUP_GAP_TORN;
        }
    }
}

RkDumpAges rk_dump_ages_find(const GPtrArray *dumps)
{
    RkDumpAges ages = {rk_rank_set_new(), rk_rank_set_new(), rk_rank_set_new()};
    g_autoptr(GHashTable) of_all = measure_progress(dumps, ages.of_earlier_run);
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        if (dump && is_of_earlier_run(dump, of_all)) {
            rk_rank_set_add(ages.of_earlier_run, dump->record->rank);
        }
    }
    g_autoptr(GHashTable) of_run = measure_progress(dumps, ages.of_earlier_run);
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        if (dump && !rk_rank_set_contains(ages.of_earlier_run, dump->record->rank)) {
            compare_with_progress(dump, of_run, &ages);
        }
    }
    rk_rank_set_remove_all(ages.early, ages.overtaken);
    return ages;
}

void rk_dump_ages_clear(RkDumpAges *ages)
{
    rk_rank_set_free(ages->of_earlier_run);
    rk_rank_set_free(ages->overtaken);
    rk_rank_set_free(ages->early);
}

// Returns the longest pause between the operations of @record up to @end, or 0 if they are few.
static int64_t find_longest_pause(const RkRankLedger *record, const RkGroupOp *end)
{
    const RkGroupOp *first = (const RkGroupOp *)record->group_ops->data;
    int64_t longest_us = 0;
    for (const RkGroupOp *op = first + 1; end - first >= LEAST_HISTORY && op <= end; op++) {
        longest_us =
            MAX(longest_us, rk_group_op_time(record, op) - rk_group_op_time(record, op - 1));
    }
    return longest_us;
}

static RkDumpWaits rate_waits(const RkFlightDump *dump, int64_t least_us)
{
    RK_FOREACH_VALUE (const RkGroupOp, op, dump->record->group_ops) {
        if (op->state == RK_GROUP_OP_FAILED) {
            return RK_WAITS_FAILED;
        }
        if (op->state == RK_GROUP_OP_PENDING) {
            int64_t time_us = rk_group_op_time(dump->record, op);
            int64_t usual_us = CLAMP(3 * find_longest_pause(dump->record, op), least_us, LONG_US);
            return usual_us && time_us && dump->written_us && dump->written_us - time_us < usual_us
                       ? RK_WAITS_BRIEF
                       : RK_WAITS_MAY_LAST;
        }
    }
    return RK_WAITS_NONE;
}

RkDumpWaits rk_dumps_rate_waits(const GPtrArray *dumps, bool seems_healthy)
{
    RkDumpWaits worst = RK_WAITS_NONE;
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        RkDumpWaits own =
            dump ? rate_waits(dump, seems_healthy ? USUAL_SKEW_US : 0) : RK_WAITS_NONE;
        worst = MAX(worst, own);
    }
    return worst;
}
