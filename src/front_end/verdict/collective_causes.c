#include "front_end/verdict/collective_causes.h"

#include "common/base/scoped.h"
#include "front_end/verdict/parting.h"

enum {
    MAX_COLLECTIVES = 8, // Of those in which ranks wait, so many are examined.
};

static const RkEnum difference_enum =
    RK_ENUM(CallDifference, "", "operation", "root", "datatype", "count", "operator");

const RkSchema rk_parting_facts_schema = RK_SCHEMA(
    PartingFacts, RK_FIELD(RkPartingFacts, collective, I64),
    RK_FIELD(RkPartingFacts, call, STRUCT, .schema = &rk_call_fact_schema),
    RK_FIELD(RkPartingFacts, other, STRUCT, .schema = &rk_call_fact_schema),
    RK_FIELD(RkPartingFacts, difference, ENUM, .enumeration = &difference_enum),
    RK_FIELD(RkPartingFacts, surplus, I64), RK_FIELD(RkPartingFacts, hangs_at, I64),
    RK_FIELD(RkPartingFacts, parted_earlier, BOOL), RK_FIELD(RkPartingFacts, is_even, BOOL),
    RK_FIELD(RkPartingFacts, uneven, POINTER, .schema = &rk_call_fact_schema),
    RK_FIELD(RkPartingFacts, times, I64), RK_FIELD(RkPartingFacts, other_times, I64));

const RkSchema rk_missing_facts_schema =
    RK_SCHEMA(MissingFacts, RK_FIELD(RkMissingFacts, collective, I64),
              RK_FIELD(RkMissingFacts, call, STRUCT, .schema = &rk_call_fact_schema),
              RK_FIELD(RkMissingFacts, missing, RANKS), RK_FIELD(RkMissingFacts, times, I64),
              RK_FIELD(RkMissingFacts, missing_times, I64),
              RK_FIELD(RkMissingFacts, instead, POINTER, .schema = &rk_call_fact_schema));

static bool lacks_ranks(const RkMpiWait *wait)
{
    return wait->op->kind == RK_OP_COLLECTIVE && wait->match == RK_MATCH_MISSING && wait->members &&
           wait->awaited;
}

// Returns one wait for each collective that lacks ranks. Those of the ranks that are not blamed
// come first, since the collective that a culprit has gone on to is a consequence.
static GPtrArray *list_collectives(const RkBlame *blame)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (int of_culprits = 0; of_culprits < 2; of_culprits++) {
        RK_FOREACH (const RkMpiWait, wait, blame->waits) {
            bool is_new = lacks_ranks(wait) && chosen->len < MAX_COLLECTIVES;
            for (size_t i = 0; is_new && i < chosen->len; i++) {
                is_new = ((const RkMpiWait *)chosen->pdata[i])->awaited != wait->awaited;
            }
            if (is_new && rk_rank_set_contains(blame->culprits, wait->rank) == of_culprits) {
                g_ptr_array_add(chosen, (gpointer)wait);
            }
        }
    }
    return chosen;
}

static bool has_made(const RkHistory *history, const RkMpiWait *wait)
{
    return !history->is_awaited && history->last >= wait->op->number;
}

// Chooses a history that has made the call of @wait and one that it waits for. They should run the
// same code, so that a root is not compared with the others if there is a choice.
static bool choose_sides(const GPtrArray *histories, const RkMpiWait *wait,
                         const RkHistory *sides[2])
{
    int64_t best = INT64_MIN;
    RK_FOREACH (const RkHistory, present, histories) {
        RK_FOREACH (const RkHistory, absent, histories) {
            if (!has_made(present, wait) || !absent->is_awaited) {
                continue;
            }
            int64_t score = rk_histories_likeness(present, absent) * 2 * RK_MAX_RANKS +
                            rk_rank_set_count(present->ranks) + rk_rank_set_count(absent->ranks);
            if (score > best) {
                best = score;
                sides[0] = present;
                sides[1] = absent;
            }
        }
    }
    return best > INT64_MIN;
}

static bool is_alike(const RkMpiOperation *a, const RkMpiOperation *b)
{
    return a && b && !rk_collectives_compare(a, b);
}

// Returns the ranks on the side of @model whose call @number was like its @call. With @same_site,
// from the same site too.
static RkRankSet *gather(const GPtrArray *histories, const RkHistory *model, int64_t number,
                         const RkMpiOperation *call, bool same_site)
{
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH (const RkHistory, history, histories) {
        const RkMpiOperation *theirs = rk_history_at(history, number);
        bool agrees = theirs ? is_alike(theirs, call) && (!same_site || theirs->site == call->site)
                             : history->last == model->last;
        if (history == model || (history->is_awaited == model->is_awaited && agrees)) {
            rk_rank_set_add_all(ranks, history->ranks);
        }
    }
    return ranks;
}

static RkCallFact describe_side(const RkCauseSearch *search, const RkHistory *const sides[2],
                                const RkParting *parting, int side, RkRankSet *ranks)
{
    const RkMpiOperation *call = parting->calls[side], *other = parting->calls[!side];
    if (!call) {
        return (RkCallFact){ranks, .root = -1, .peer = -1, .tag = -1};
    }
    RkCallFact fact = rk_call_fact_make(search, sides[side]->ledger->rank, call, ranks);
    fact.is_in_progress &= parting->number == sides[side]->last;
    if (other) {
        rk_call_fact_contrast(&fact, rk_site_find(sides[side]->ledger->sites, call->site),
                              rk_site_find(sides[!side]->ledger->sites, other->site));
    }
    return fact;
}

static RkCauseKind name_parting(const RkParting *parting, int culprit, RkCallDifference difference)
{
    if (parting->surplus_side >= 0) {
        return parting->surplus_side == culprit ? RK_CAUSE_EXTRA_COLLECTIVE
                                                : RK_CAUSE_SKIPPED_COLLECTIVE;
    }
    return difference == RK_DIFFERS_IN_COUNT && !parting->is_older ? RK_CAUSE_SIZE_MISMATCH
                                                                   : RK_CAUSE_COLLECTIVE_MISMATCH;
}

// The smaller side is blamed, and of two equal ones the one that has left its usual course.
static RkCause *explain_parting(const RkCauseSearch *search, const RkMpiWait *wait,
                                const GPtrArray *histories, const RkHistory *const sides[2],
                                const RkParting *parting)
{
    const RkMpiOperation *const *calls = parting->calls;
    int64_t number = parting->number;
    g_autoptr(RkRankSet) present = gather(histories, sides[0], number, calls[0], false);
    g_autoptr(RkRankSet) absent = gather(histories, sides[1], number, calls[1], false);
    int64_t excess = (int64_t)rk_rank_set_count(present) - rk_rank_set_count(absent);
    int odd = excess ? excess > 0 : parting->odd_side;
    int culprit = odd >= 0 ? odd : MAX(parting->surplus_side, 0);
    g_autoptr(RkRankSet) guilty = gather(histories, sides[culprit], number, calls[culprit], true);
    g_autoptr(RkRankSet) others = gather(histories, sides[!culprit], number, calls[!culprit], true);
    RkPartingFacts facts = {
        .collective = number,
        .call = describe_side(search, sides, parting, culprit, guilty),
        .other = describe_side(search, sides, parting, !culprit, others),
        .difference = calls[0] && calls[1] ? rk_collectives_compare(calls[0], calls[1]) : 0,
        .surplus = parting->surplus,
        .hangs_at = wait->op->number,
        .parted_earlier = parting->is_older,
        .is_even = !excess,
    };
    facts.call.communicator = facts.other.communicator = wait->comm_name;
    const RkMpiOperation *first = parting->is_older ? rk_parting_find_uneven(sides) : NULL;
    RkCallFact uneven;
    if (first) {
        uneven = rk_call_fact_make(search, sides[0]->ledger->rank, first, guilty);
        facts.uneven = &uneven;
        facts.times = rk_history_tally(sides[culprit], first->site)->times;
        facts.other_times = rk_history_tally(sides[!culprit], first->site)->times;
    }
    RkCause *cause = rk_cause_new(name_parting(parting, culprit, facts.difference),
                                  RK_CERTAINTY_LIKELY, &rk_parting_facts_schema, &facts);
    cause->culprits = rk_rank_set_copy(culprit ? absent : present);
    if (odd < 0) {
        rk_rank_set_add_all(cause->culprits, culprit ? present : absent);
    }
    return cause;
}

RkCause *rk_find_parting(const RkCauseSearch *search)
{
    g_autoptr(GPtrArray) collectives = list_collectives(search->blame);
    RK_FOREACH (const RkMpiWait, wait, collectives) {
        // Only neighbours take part in such a call, and the other ranks may be far ahead.
        if (wait->op->among_neighbours) {
            continue;
        }
        g_autoptr(GPtrArray) histories = rk_histories_group(search->waits, wait);
        const RkHistory *sides[2];
        RkParting parting =
            choose_sides(histories, wait, sides) ? rk_parting_find(sides) : (RkParting){0};
        if (parting.number) {
            return explain_parting(search, wait, histories, sides, &parting);
        }
    }
    return NULL;
}

static int64_t count_calls(const RkRankLedger *ledger, const RkMpiOperation *op)
{
    int64_t times = 0;
    for (size_t i = 0; ledger && op->site & RK_SITE_ID_BIT && i < ledger->tallies->len; i++) {
        const RkMpiOperation *tally = &g_array_index(ledger->tallies, RkMpiOperation, i);
        times += tally->comm == op->comm && tally->site == op->site ? tally->times : 0;
    }
    return times;
}

// Returns the ranks that wait in the same collective as @wait, and from the same site.
static RkRankSet *list_waiters(const RkBlame *blame, const RkMpiWait *wait, uint32_t *n_all)
{
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH (const RkMpiWait, other, blame->waits) {
        *n_all += other->awaited == wait->awaited;
        if (other->awaited == wait->awaited && other->op->site == wait->op->site) {
            rk_rank_set_add(ranks, other->rank);
        }
    }
    return ranks;
}

// Returns a collective on another communicator in which @rank waits for the rank of @wait, or NULL.
static const RkMpiWait *find_crossed(const RkMpiWaits *waits, uint32_t rank, const RkMpiWait *wait)
{
    RK_FOREACH_WAIT (other, waits, rank) {
        if (lacks_ranks(other) && other->caller && other->op->comm != wait->op->comm &&
            rk_rank_set_contains(other->awaited->ranks, wait->rank)) {
            return other;
        }
    }
    return NULL;
}

static bool have_all_finalized(const RkMpiWaits *waits, const RkRankSet *ranks)
{
    RK_FOREACH_RANK (rank, ranks) {
        if (!waits->ranks[rank].ledger || waits->ranks[rank].ledger->phase < RK_PHASE_FINALIZING) {
            return false;
        }
    }
    return true;
}

// Of collectives that wait for each other's ranks, the one that lacks the fewest is cited.
static const RkMpiWait *choose_collective(const RkBlame *blame)
{
    g_autoptr(GPtrArray) collectives = list_collectives(blame);
    const RkMpiWait *chosen = NULL;
    RK_FOREACH (const RkMpiWait, wait, collectives) {
        if (!chosen ||
            (rk_rank_set_count(wait->awaited->ranks) < rk_rank_set_count(chosen->awaited->ranks) &&
             rk_rank_set_contains(wait->awaited->ranks, chosen->rank))) {
            chosen = wait;
        }
    }
    return chosen;
}

RkCause *rk_find_missing_collective(const RkCauseSearch *search)
{
    const RkBlame *blame = search->blame;
    const RkMpiWaits *waits = search->waits;
    const RkMpiWait *wait = choose_collective(blame);
    g_autoptr(RkRankSet) missing =
        wait ? rk_rank_set_copy(wait->awaited->ranks) : rk_rank_set_new();
    bool is_cycle = rk_rank_set_is_empty(blame->ends);
    rk_rank_set_keep(missing, is_cycle ? blame->waiters : blame->ends);
    if (!wait || rk_rank_set_is_empty(missing)) {
        return NULL;
    }
    uint32_t first = rk_rank_set_next(missing, 0), n_waiters = 0;
    g_autoptr(RkRankSet) waiters = list_waiters(blame, wait, &n_waiters);
    RkMissingFacts facts = {wait->op->number,
                            rk_call_fact_make(search, wait->rank, wait->op, waiters), missing,
                            count_calls(waits->ranks[wait->rank].ledger, wait->op),
                            count_calls(waits->ranks[first].ledger, wait->op)};
    const RkMpiWait *crossed = find_crossed(waits, first, wait);
    uint32_t n_crossed = 0;
    g_autoptr(RkRankSet) crossing = crossed ? list_waiters(blame, crossed, &n_crossed) : NULL;
    RkCallFact instead;
    if (crossed && !rk_rank_set_is_empty(crossing)) {
        instead = rk_call_fact_make(search, first, crossed->op, crossing);
        facts.instead = &instead;
    }
    // A rank may have left a broadcast already, so all that are not awaited have made the call.
    uint32_t n_missing = rk_rank_set_count(wait->awaited->ranks);
    uint32_t n_present = wait->op->among_neighbours
                             ? n_waiters
                             : rk_rank_set_count(wait->members->ranks) - n_missing;
    bool have_finalized = have_all_finalized(waits, missing);
    bool is_extra = n_present < n_missing && have_finalized && !wait->op->among_neighbours &&
                    rk_rank_set_equal(missing, wait->awaited->ranks);
    RkCause *cause =
        rk_cause_new(is_extra ? RK_CAUSE_EXTRA_COLLECTIVE : RK_CAUSE_SKIPPED_COLLECTIVE,
                     RK_CERTAINTY_LIKELY, &rk_missing_facts_schema, &facts);
    if (is_extra) {
        cause->culprits = rk_rank_set_copy(wait->members->ranks);
        rk_rank_set_remove_all(cause->culprits, missing);
    } else if (facts.instead && n_missing < n_present) {
        cause->culprits = rk_rank_set_copy(missing);
    }
    return cause;
}
