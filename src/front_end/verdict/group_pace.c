#include "front_end/verdict/group_pace.h"

#include "common/base/scoped.h"

enum {
    LEAST_TIMES = 3,
    LEAST_PERCENT = 20, // Of the job's time.
    LEAST_SHARE_OF_CALLS = 75,
    // A call that is late in every step may be only one of many from its line, as DDP's are.
    MANY_TIMES = 8,
};

#define LEAST_LATE_US (5 * G_TIME_SPAN_MILLISECOND)

const RkSchema rk_straggler_facts_schema = RK_SCHEMA(
    StragglerFacts, RK_FIELD(RkStragglerFacts, call, STRUCT, .schema = &rk_group_call_fact_schema),
    RK_FIELD(RkStragglerFacts, previous, POINTER, .schema = &rk_group_call_fact_schema),
    RK_FIELD(RkStragglerFacts, times, I64), RK_FIELD(RkStragglerFacts, out_of, I64),
    RK_FIELD(RkStragglerFacts, late_us, I64), RK_FIELD(RkStragglerFacts, percent, I64));

/** When the members came to one collective. */
typedef struct {
    uint32_t count, last_rank;
    int64_t first_us, last_us;
    double sum_us; // Of the times, less that of the member that was added first.
    int64_t base_us;
} Arrivals;

static gpointer key_of(const RkGroupOp *op)
{
    return GSIZE_TO_POINTER(op->group + (uint64_t)op->number * UINT64_C(0x9e3779b97f4a7c15));
}

// Returns the time of @op, or 0 unless it is a collective and the first of its batch.
static int64_t arrival_time(const RkRankLedger *record, const RkGroupOp *op)
{
    bool repeats = op > (const RkGroupOp *)record->group_ops->data && key_of(op - 1) == key_of(op);
    return op->kind == RK_GROUP_OP_COLLECTIVE && !repeats ? rk_group_op_time(record, op) : 0;
}

static void add_arrivals(GHashTable *all, const RkRankLedger *record)
{
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        int64_t time_us = arrival_time(record, op);
        if (!time_us) {
            continue;
        }
        Arrivals *arrivals = g_hash_table_lookup(all, key_of(op));
        if (!arrivals) {
            arrivals = g_memdup2(&(Arrivals){0, record->rank, time_us, time_us, 0, time_us},
                                 sizeof *arrivals);
            g_hash_table_insert(all, key_of(op), arrivals);
        }
        arrivals->count++;
        arrivals->sum_us += (double)(time_us - arrivals->base_us);
        arrivals->first_us = MIN(arrivals->first_us, time_us);
        arrivals->last_rank = time_us > arrivals->last_us ? record->rank : arrivals->last_rank;
        arrivals->last_us = MAX(arrivals->last_us, time_us);
    }
}

// Returns by how much the last member came after the others, on average.
static int64_t lateness_us(const Arrivals *arrivals)
{
    double last_us = (double)(arrivals->last_us - arrivals->base_us);
    return (int64_t)(last_us - (arrivals->sum_us - last_us) / (arrivals->count - 1));
}

/** The calls of one rank from one line. */
typedef struct {
    uint32_t rank;
    const RkGroupOp *op, *previous; // The latest for which it was late.
    int64_t calls, times_last, times_late;
    int64_t lost_us, span_us;
} Lateness;

static Lateness *obtain_lateness(GArray *list, uint32_t rank, const RkGroupOp *op)
{
    RK_FOREACH_VALUE (Lateness, each, list) {
        if (each->op->group == op->group && each->op->site == op->site &&
            each->op->name == op->name) {
            return each;
        }
    }
    g_array_append_vals(list, &(Lateness){rank, op}, 1);
    return &g_array_index(list, Lateness, list->len - 1);
}

// A rank that is late because it has waited for another is not charged with that time.
static GArray *measure(GHashTable *all, const RkRankLedger *record, int64_t *span_us)
{
    GArray *list = g_array_new(false, false, sizeof(Lateness));
    const RkGroupOp *previous = NULL;
    int64_t first_us = 0, free_us = 0;
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        int64_t time_us = arrival_time(record, op);
        const Arrivals *arrivals = time_us ? g_hash_table_lookup(all, key_of(op)) : NULL;
        const RkGroup *group = arrivals ? rk_groups_find(record->groups, op->group) : NULL;
        if (!group || arrivals->count != group->size || group->size < 2) {
            continue;
        }
        if (previous) {
            Lateness *lateness = obtain_lateness(list, record->rank, op);
            bool is_last = arrivals->last_rank == record->rank;
            int64_t own_us = is_last ? MIN(lateness_us(arrivals), time_us - free_us) : 0;
            lateness->calls++;
            lateness->times_last += is_last;
            if (own_us >= LEAST_LATE_US && own_us / 2 > record->clock_error_us) {
                lateness->times_late++;
                lateness->lost_us += MIN(own_us, G_TIME_SPAN_DAY);
                lateness->op = op;
                lateness->previous = previous;
            }
        }
        first_us = previous ? first_us : arrivals->last_us;
        previous = op;
        free_us = arrivals->last_us;
    }
    *span_us = free_us - first_us;
    return list;
}

static bool stands_out(const Lateness *lateness)
{
    return lateness->times_late >= LEAST_TIMES && lateness->span_us > 0 &&
           lateness->times_last * 100 >= lateness->calls * LEAST_SHARE_OF_CALLS &&
           (lateness->times_late * 2 >= lateness->calls || lateness->times_late >= MANY_TIMES) &&
           lateness->lost_us >= lateness->span_us / 100 * LEAST_PERCENT;
}

static Lateness find_worst(const RkGroupWaits *waits)
{
    g_autoptr(GHashTable) all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        if (waits->ranks[rank].record) {
            add_arrivals(all, waits->ranks[rank].record);
        }
    }
    Lateness worst = {0};
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        if (!waits->ranks[rank].record) {
            continue;
        }
        int64_t span_us = 0;
        g_autoptr(GArray) list = measure(all, waits->ranks[rank].record, &span_us);
        RK_FOREACH_VALUE (Lateness, each, list) {
            each->span_us = span_us;
            worst = stands_out(each) && each->lost_us > worst.lost_us ? *each : worst;
        }
    }
    return worst;
}

RkCause *rk_find_straggler(const RkGroupWaits *waits)
{
    Lateness worst = find_worst(waits);
    if (!worst.previous) {
        return NULL;
    }
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(worst.rank);
    RkGroupCallFact previous = rk_group_call_fact_make(waits, worst.rank, worst.previous, ranks);
    RkStragglerFacts facts = {
        .call = rk_group_call_fact_make(waits, worst.rank, worst.op, ranks),
        .previous = &previous,
        .times = worst.times_late,
        .out_of = worst.calls,
        .late_us = worst.lost_us / worst.times_late,
        .percent = MIN((int64_t)(100.0 * (double)worst.lost_us / (double)worst.span_us), 100),
    };
    RkCause *cause =
        rk_cause_new(RK_CAUSE_SLOW_RANK, RK_CERTAINTY_LIKELY, &rk_straggler_facts_schema, &facts);
    cause->culprits = g_steal_pointer(&ranks);
    return cause;
}
