#include "front_end/verdict/history.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    MAX_HISTORIES_PER_SIDE = 32,
};

int64_t rk_run_last(const RkMpiOperation *run)
{
    return MAX(run->number, run->last);
}

const RkMpiOperation *rk_history_at(const RkHistory *history, int64_t number)
{
    size_t low = 0;
    for (size_t high = history->runs->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rk_run_last(history->runs->pdata[middle]) < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const RkMpiOperation *run = low < history->runs->len ? history->runs->pdata[low] : NULL;
    return run && run->number <= number ? run : NULL;
}

const RkTally *rk_history_tally(const RkHistory *history, uint32_t site)
{
    return g_hash_table_lookup(history->sites, GUINT_TO_POINTER(site));
}

static bool is_basic(const char *datatype)
{
    return rk_text_matches(datatype, "MPI_*") && !rk_text_matches(datatype, "MPI_PACKED MPI_BYTE");
}

// Datatypes with different names but equally many bytes are let pass, as MPI's libraries do: the
// ranks may be written in different languages. Only a reduction has to compute with its type.
RkCallDifference rk_collectives_compare(const RkMpiOperation *a, const RkMpiOperation *b)
{
    if (a->call != b->call) {
        return RK_DIFFERS_IN_OPERATION;
    }
    if (a->peer != b->peer) {
        return RK_DIFFERS_IN_ROOT;
    }
    bool differs_in_type =
        a->datatype != b->datatype && is_basic(a->datatype) && is_basic(b->datatype);
    if (a->bytes != b->bytes && a->bytes >= 0 && b->bytes >= 0) {
        return differs_in_type ? RK_DIFFERS_IN_DATATYPE : RK_DIFFERS_IN_COUNT;
    }
    if (a->reduction && b->reduction && a->reduction != b->reduction) {
        return RK_DIFFERS_IN_OPERATOR;
    }
    return differs_in_type && a->reduction && a->count != b->count ? RK_DIFFERS_IN_DATATYPE
                                                                   : RK_DIFFERS_NOT;
}

static uint64_t mix(uint64_t hash, uint64_t part)
{
    return (hash ^ part) * UINT64_C(0x9e3779b97f4a7c15) + (hash >> 32);
}

static uint64_t hash_calls(const GArray *calls, uint64_t comm)
{
    uint64_t hash = 0;
    RK_FOREACH_VALUE (const RkMpiOperation, op, calls) {
        if (op->comm == comm) {
            hash = mix(mix(hash, op->number + (op->last << 24)), op->site + (uintptr_t)op->call);
            hash = mix(hash, op->bytes + ((uint64_t)op->peer << 32) + (uintptr_t)op->reduction);
        }
    }
    return hash;
}

static int32_t find_local_rank(const RkRankLedger *ledger, uint64_t comm)
{
    uint32_t before = 0;
    RK_FOREACH_VALUE (const RkMemberRun, run, ledger->members) {
        uint32_t distance = ledger->rank - run->first;
        if (run->comm == comm && ledger->rank >= run->first && distance % run->stride == 0 &&
            distance / run->stride < run->count) {
            return (int32_t)(before + distance / run->stride);
        }
        before += run->comm == comm ? run->count : 0;
    }
    return -1;
}

static void add_tally(RkHistory *history, const RkMpiOperation *op)
{
    RkTally *tally = g_hash_table_lookup(history->sites, GUINT_TO_POINTER(op->site));
    if (!tally) {
        tally = g_new0(RkTally, 1);
        g_hash_table_insert(history->sites, GUINT_TO_POINTER(op->site), tally);
    }
    tally->first = tally->first && tally->first->number < op->number ? tally->first : op;
    tally->times += MAX(op->times, 1);
    tally->last = MAX(tally->last, rk_run_last(op));
}

static void history_free(gpointer data)
{
    RkHistory *history = data;
    rk_rank_set_free(history->ranks);
    g_ptr_array_unref(history->runs);
    g_hash_table_unref(history->sites);
    g_free(history);
}

// Returns NULL if the rank has made no collective on @comm.
static RkHistory *history_new(const RkRankLedger *ledger, uint64_t comm, bool is_awaited)
{
    RkHistory *history = g_new(RkHistory, 1);
    *history = (RkHistory){rk_rank_set_new(),
                           is_awaited,
                           ledger,
                           find_local_rank(ledger, comm),
                           g_ptr_array_new(),
                           g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->recent) {
        if (op->comm == comm && op->number > history->last) {
            history->first = history->runs->len ? history->first : op->number;
            history->last = rk_run_last(op);
            g_ptr_array_add(history->runs, (gpointer)op);
        }
    }
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->tallies) {
        if (op->comm == comm && op->site & RK_SITE_ID_BIT) {
            add_tally(history, op);
        }
    }
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        history->is_inside |= op->kind == RK_OP_COLLECTIVE && op->comm == comm;
    }
    history->has_left = !history->is_inside && (ledger->phase >= RK_PHASE_FINALIZING ||
                                                rk_rank_ledger_call(ledger, 0) != NULL);
    if (!history->runs->len) {
        g_clear_pointer(&history, history_free);
    }
    return history;
}

typedef struct {
    uint64_t hash;
    RkHistory *history;
} Group;

typedef struct {
    Group groups[MAX_HISTORIES_PER_SIDE];
    size_t n_groups;
    // Alike ranks share their tables, so the last rank's hash usually serves again.
    const GArray *recent, *tallies;
    uint64_t hash;
} Side;

static const Group *find_group(Side *side, const RkRankLedger *ledger, uint64_t comm,
                               bool is_awaited, GPtrArray *histories)
{
    if (!side->recent || ledger->recent != side->recent || ledger->tallies != side->tallies) {
        side->recent = ledger->recent;
        side->tallies = ledger->tallies;
        side->hash = mix(hash_calls(ledger->recent, comm), hash_calls(ledger->tallies, comm));
    }
    for (size_t i = 0; i < side->n_groups; i++) {
        if (side->groups[i].hash == side->hash) {
            return &side->groups[i];
        }
    }
    if (side->n_groups == MAX_HISTORIES_PER_SIDE) {
        return NULL;
    }
    Group *group = &side->groups[side->n_groups++];
    *group = (Group){side->hash, history_new(ledger, comm, is_awaited)};
    if (group->history) {
        g_ptr_array_add(histories, group->history);
    }
    return group;
}

GPtrArray *rk_histories_group(const RkMpiWaits *waits, uint64_t comm, const RkRankSet *members,
                              const RkRankSet *awaited)
{
    GPtrArray *histories = g_ptr_array_new_with_free_func(history_free);
    Side sides[2] = {0};
    RK_FOREACH_RANK (rank, members) {
        const RkRankLedger *ledger = waits->ranks[rank].ledger;
        bool is_awaited = rk_rank_set_contains(awaited, rank);
        const Group *group =
            ledger ? find_group(&sides[is_awaited], ledger, comm, is_awaited, histories) : NULL;
        if (group && group->history) {
            rk_rank_set_add(group->history->ranks, rank);
        }
    }
    return histories;
}
