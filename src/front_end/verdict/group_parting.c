#include "front_end/verdict/group_parting.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/parting.h"

enum {
    MAX_COLLECTIVES = 256, // The search goes back over so many.
};

/** A rank's collectives in the form of MPI's. */
typedef struct {
    RkHistory history;
    GArray *calls; // RkMpiOperation
} Translation;

static void translation_clear(Translation *translation)
{
    g_array_unref(translation->calls);
    g_ptr_array_unref(translation->history.runs);
    g_hash_table_unref(translation->history.sites);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

static int64_t find_start(const RkRankLedger *record, uint64_t group)
{
    const RkGroup *own = rk_groups_find(record->groups, group);
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        if (own && op->group == group && op->kind == RK_GROUP_OP_COLLECTIVE) {
            return MAX(op->number, own->enqueued - MAX_COLLECTIVES + 1);
        }
    }
    return INT64_MAX;
}

// Some numbers have no operation, so each call stands for those up to the next. A call that agrees
// with @model's is given that one's name and size, however it is spelled.
static GArray *list_calls(const RkRankLedger *record, const RkRankLedger *model, uint64_t group,
                          int64_t start)
{
    GArray *calls = g_array_new(false, false, sizeof(RkMpiOperation));
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        RkMpiOperation *last =
            calls->len ? &g_array_index(calls, RkMpiOperation, calls->len - 1) : NULL;
        if (op->group != group || op->kind != RK_GROUP_OP_COLLECTIVE || op->number < start ||
            (last && op->number <= last->number)) {
            continue;
        }
        if (last) {
            last->last = op->number - 1;
        }
        const RkGroupOp *theirs = model ? rk_group_op_find(model, group, op->number) : NULL;
        const RkGroupOp *spelling = theirs && !rk_group_ops_compare(op, theirs) ? theirs : op;
        RkMpiOperation call = {rk_group_op_name(spelling),
                               RK_OP_COLLECTIVE,
                               group,
                               .peer = -1,
                               .bytes = rk_group_op_agreed_bytes(spelling),
                               .number = op->number,
                               .site = op->site};
        g_array_append_val(calls, call);
    }
    return calls;
}

static Translation translate(const RkGroupWaits *waits, uint32_t rank, GArray *calls,
                             uint64_t group)
{
    const RkGroupWait *wait = rk_group_wait_of(waits, rank);
    RkHistory history = {.ledger = waits->ranks[rank].record,
                         .local_rank = (int32_t)rank,
                         .runs = g_ptr_array_new(),
                         .sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .is_inside = wait && wait->meeting && wait->op->group == group};
    history.has_left = !history.is_inside && (wait || rk_group_rank_has_left(waits, rank));
    RK_FOREACH_VALUE (RkMpiOperation, call, calls) {
        history.first = history.runs->len ? history.first : call->number;
        history.last = rk_run_last(call);
        g_ptr_array_add(history.runs, call);
        if (call->site && !rk_history_tally(&history, call->site)) {
            g_hash_table_insert(history.sites, GUINT_TO_POINTER(call->site),
                                g_memdup2(&(RkTally){call}, sizeof(RkTally)));
        }
        RkTally *tally = g_hash_table_lookup(history.sites, GUINT_TO_POINTER(call->site));
        if (tally) {
            tally->times++;
            tally->last = history.last;
        }
    }
    return (Translation){history, calls};
}

RkGroupParting rk_group_parting_find(const RkGroupWaits *waits, uint64_t group,
                                     const uint32_t ranks[2])
{
    const RkRankLedger *records[] = {waits->ranks[ranks[0]].record, waits->ranks[ranks[1]].record};
    int64_t start = MAX(find_start(records[0], group), find_start(records[1], group));
    g_auto(Translation) first =
        translate(waits, ranks[0], list_calls(records[0], NULL, group, start), group);
    g_auto(Translation) second =
        translate(waits, ranks[1], list_calls(records[1], records[0], group, start), group);
    if (!first.calls->len || !second.calls->len) {
        return (RkGroupParting){0};
    }
    RkParting found = rk_parting_find((const RkHistory *[]){&first.history, &second.history});
    RkGroupParting parting = {found.number,
                              {rk_group_op_find(records[0], group, found.number),
                               rk_group_op_find(records[1], group, found.number)},
                              found.surplus_side,
                              found.surplus,
                              found.odd_side,
                              found.is_older};
    return found.number && parting.ops[0] && parting.ops[1] ? parting : (RkGroupParting){0};
}
