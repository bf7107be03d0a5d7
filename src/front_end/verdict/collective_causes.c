#include "front_end/verdict/collective_causes.h"

#include "common/base/scoped.h"
#include "front_end/verdict/parting.h"
#include "front_end/verdict/wait_matching.h"

enum {
    MAX_COLLECTIVES = 8, // The most collectives, or communicators, that are examined.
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
    RK_FIELD(RkPartingFacts, in_same_call, BOOL), RK_FIELD(RkPartingFacts, times, I64),
    RK_FIELD(RkPartingFacts, other_times, I64));

const RkSchema rk_missing_facts_schema = RK_SCHEMA(
    MissingFacts, RK_FIELD(RkMissingFacts, collective, I64),
    RK_FIELD(RkMissingFacts, call, STRUCT, .schema = &rk_call_fact_schema),
    RK_FIELD(RkMissingFacts, missing, RANKS), RK_FIELD(RkMissingFacts, times, I64),
    RK_FIELD(RkMissingFacts, missing_times, I64), RK_FIELD(RkMissingFacts, in_same_call, BOOL),
    RK_FIELD(RkMissingFacts, is_early, BOOL),
    RK_FIELD(RkMissingFacts, route, POINTER, .schema = &rk_call_fact_schema),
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

// The histories on one communicator, of which two have been compared.
typedef struct {
    const GPtrArray *histories;
    const RkHistory *sides[2]; // One that is not awaited, and one that is.
    RkParting parting;
} Comparison;

static bool is_alike(const RkMpiOperation *a, const RkMpiOperation *b)
{
    return a && b && !rk_collectives_compare(a, b);
}

// Tests whether the histories meet again after the @parting, or its calls cannot be paired at all.
static bool is_firm(const RkParting *parting)
{
    const RkMpiOperation *const *calls = parting->calls;
    return parting->number && !parting->is_older && calls[0] && calls[1] &&
           (parting->surplus > 0 || !is_alike(calls[0], calls[1]));
}

// Chooses a history that has made the call @number and one that is awaited. They should run the
// same code, so that a root is not compared with the others if there is a choice.
static bool choose_sides(Comparison *comparison, int64_t number)
{
    int64_t best = INT64_MIN;
    RK_FOREACH (const RkHistory, present, comparison->histories) {
        RK_FOREACH (const RkHistory, absent, comparison->histories) {
            if (present->is_awaited || present->last < number || !absent->is_awaited) {
                continue;
            }
            int64_t score = rk_histories_likeness(present, absent) * 2 * RK_MAX_RANKS +
                            rk_rank_set_count(present->ranks) + rk_rank_set_count(absent->ranks);
            if (score > best) {
                best = score;
                comparison->sides[0] = present;
                comparison->sides[1] = absent;
            }
        }
    }
    return best > INT64_MIN;
}

// Tests whether, from the parting on, two calls were paired that MPI's rules do not allow to be.
static bool has_illegal_pair(const Comparison *comparison)
{
    for (int side = 0; side < 2; side++) {
        RK_FOREACH (const RkMpiOperation, run, comparison->sides[side]->runs) {
            const RkMpiOperation *other = rk_history_at(comparison->sides[!side], run->number);
            if (run->number >= comparison->parting.number && other && !is_alike(run, other)) {
                return true;
            }
        }
    }
    return false;
}

// Tests whether the parting of @other sets one history apart from both of the @chosen. Since @other
// compares ranks that may have different roles, a better fit of lines that all use is not enough.
static bool singles_out(const Comparison *other, const RkHistory *const chosen[2])
{
    const RkParting *parting = &other->parting;
    const RkMpiOperation *a = rk_history_at(chosen[0], parting->number);
    const RkMpiOperation *b = rk_history_at(chosen[1], parting->number);
    if (!is_firm(parting) || !is_alike(a, b) || a->site != b->site) {
        return false;
    }
    int side = parting->surplus_side;
    return has_illegal_pair(other) ||
           (side >= 0 && !rk_history_tally(other->sides[!side], parting->calls[side]->site));
}

// The chosen sides may both be victims of a third rank, which has put them out of step by its
// messages. So each other history takes the place of one, and the earliest parting wins.
static void try_other_sides(Comparison *comparison)
{
    const RkHistory *const chosen[2] = {comparison->sides[0], comparison->sides[1]};
    RK_FOREACH (const RkHistory, history, comparison->histories) {
        Comparison other = {comparison->histories, {chosen[0], chosen[1]}};
        if (history == chosen[history->is_awaited]) {
            continue;
        }
        other.sides[history->is_awaited] = history;
        other.parting = rk_parting_find(other.sides);
        int64_t known = comparison->parting.number;
        if (singles_out(&other, chosen) && (!known || other.parting.number < known)) {
            *comparison = other;
        }
    }
}

// Returns whether two of the histories have parted, of which one has made the call @number.
static bool compare(Comparison *comparison, int64_t number)
{
    if (!choose_sides(comparison, number)) {
        return false;
    }
    comparison->parting = rk_parting_find(comparison->sides);
    try_other_sides(comparison);
    return comparison->parting.number != 0;
}

// Returns 2 if @op is like @call and from its site, 1 if it is only like it, and else 0.
static int resemblance(const RkMpiOperation *op, const RkMpiOperation *call)
{
    return is_alike(op, call) ? 1 + (op->site == call->site) : 0;
}

// Returns the ranks whose call at the parting was like that of @side; with @same_site, from the
// same site too. A rank whose call is as like the other side's goes by whether it is awaited.
static RkRankSet *gather(const Comparison *comparison, int side, bool same_site)
{
    const RkParting *parting = &comparison->parting;
    const RkHistory *model = comparison->sides[side];
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH (const RkHistory, history, comparison->histories) {
        const RkMpiOperation *theirs = rk_history_at(history, parting->number);
        int own = resemblance(theirs, parting->calls[side]);
        int other = parting->calls[!side] ? resemblance(theirs, parting->calls[!side]) : own;
        bool agrees = theirs ? own > same_site : history->last == model->last;
        bool is_nearer = own != other ? own > other : history->is_awaited == model->is_awaited;
        if (history == model || (history != comparison->sides[!side] && agrees && is_nearer)) {
            rk_rank_set_add_all(ranks, history->ranks);
        }
    }
    return ranks;
}

// Tests whether @fact and a call at @place are made for the same call of a library. mpi4py's calls
// do what their arguments say, and need no such explanation.
static bool is_same_library_call(const RkCallFact *fact, const RkFrame *place, RkOrigin origin)
{
    return origin.call && origin.call == fact->origin.call && place && !rk_frame_is_python(place) &&
           place->file == fact->place.file && place->line == fact->place.line;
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
static RkCause *explain_parting(const RkCauseSearch *search, const Comparison *comparison,
                                const char *communicator, int64_t hangs_at)
{
    const RkHistory *const *sides = comparison->sides;
    const RkParting *parting = &comparison->parting;
    const RkMpiOperation *const *calls = parting->calls;
    g_autoptr(RkRankSet) present = gather(comparison, 0, false);
    g_autoptr(RkRankSet) absent = gather(comparison, 1, false);
    int64_t excess = (int64_t)rk_rank_set_count(present) - rk_rank_set_count(absent);
    int odd = excess ? excess > 0 : parting->odd_side;
    int culprit = odd >= 0 ? odd : MAX(parting->surplus_side, 0);
    g_autoptr(RkRankSet) guilty = gather(comparison, culprit, true);
    g_autoptr(RkRankSet) others = gather(comparison, !culprit, true);
    RkPartingFacts facts = {
        .collective = parting->number,
        .call = describe_side(search, sides, parting, culprit, guilty),
        .other = describe_side(search, sides, parting, !culprit, others),
        .difference = calls[0] && calls[1] ? rk_collectives_compare(calls[0], calls[1]) : 0,
        .surplus = parting->surplus,
        .hangs_at = hangs_at,
        .parted_earlier = parting->is_older,
        .is_even = !excess,
    };
    facts.call.communicator = facts.other.communicator = communicator;
    facts.in_same_call = calls[0] && calls[1] && calls[0]->site == calls[1]->site &&
                         is_same_library_call(&facts.call, &facts.other.place, facts.other.origin);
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
        g_autoptr(GPtrArray) histories = rk_histories_group(
            search->waits, wait->op->comm, wait->members->ranks, wait->awaited->ranks);
        Comparison comparison = {histories};
        if (compare(&comparison, wait->op->number)) {
            return explain_parting(search, &comparison, wait->comm_name, wait->op->number);
        }
    }
    return NULL;
}

static RkCause *explain_history(const RkCauseSearch *search, uint32_t rank, const RkComm *comm)
{
    g_autoptr(RkRankSet) members = rk_rank_set_new(), failed = rk_rank_set_new_single(rank);
    rk_add_member_runs(members, search->waits->ranks[rank].ledger->members, comm->id);
    g_autoptr(GPtrArray) histories = rk_histories_group(search->waits, comm->id, members, failed);
    Comparison comparison = {histories};
    const RkParting *parting = &comparison.parting;
    // Calls from one line that differ in size are well enough explained by MPI's error.
    bool explains = compare(&comparison, 0) && is_firm(parting) && has_illegal_pair(&comparison) &&
                    parting->calls[0]->site != parting->calls[1]->site;
    return explains ? explain_parting(search, &comparison, comm->name, 0) : NULL;
}

RkCause *rk_find_parting_before_failure(const RkReport *report, const RkRankState *ranks,
                                        uint32_t size, uint32_t rank)
{
    const RkRankLedger *ledger = ranks && rank < size ? ranks[rank].ledger : NULL;
    if (!ledger) {
        return NULL;
    }
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(ranks, size);
    g_autofree RkRankThreads *threads = rk_rank_threads_survey(waits, report);
    RkCause *cause = NULL;
    int budget = MAX_COLLECTIVES;
    RK_FOREACH_VALUE (const RkComm, comm, ledger->comms) {
        if (!cause && comm->collectives > 0 && !comm->gaps && budget-- > 0) {
            cause = explain_history(&(RkCauseSearch){report, waits, threads}, rank, comm);
        }
    }
    return cause;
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

// Tests whether @wait lacks a rank that waits in the same collective as @other.
static bool lacks_waiter(const RkBlame *blame, const RkMpiWait *wait, const RkMpiWait *other)
{
    RK_FOREACH (const RkMpiWait, each, blame->waits) {
        if (each->awaited == other->awaited &&
            rk_rank_set_contains(wait->awaited->ranks, each->rank)) {
            return true;
        }
    }
    return false;
}

// Compares the communicators of two collectives.
static bool is_smaller(const RkMpiWait *a, const RkMpiWait *b)
{
    return rk_rank_set_count(a->members->ranks) < rk_rank_set_count(b->members->ranks);
}

// On a tie the smaller communicator comes first, since ranks outside it go on to the next
// collective whether or not its members do right.
static bool lacks_fewer(const RkMpiWait *a, const RkMpiWait *b)
{
    uint32_t from_a = rk_rank_set_count(a->awaited->ranks);
    uint32_t from_b = rk_rank_set_count(b->awaited->ranks);
    return from_a != from_b ? from_a < from_b : is_smaller(a, b);
}

// Of collectives that wait for each other's ranks, the one that lacks the fewest is cited.
static const RkMpiWait *choose_collective(const RkBlame *blame)
{
    g_autoptr(GPtrArray) collectives = list_collectives(blame);
    const RkMpiWait *chosen = NULL;
    RK_FOREACH (const RkMpiWait, wait, collectives) {
        if (!chosen || (lacks_fewer(wait, chosen) && lacks_waiter(blame, wait, chosen))) {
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
    const RkRankThreads *absent = &search->threads[first];
    facts.in_same_call =
        absent->activity.mpi &&
        is_same_library_call(&facts.call, absent->activity.place, absent->activity.origin);
    RkCallFact route = facts.call;
    if (rk_call_fact_trace(&route, waits->ranks[wait->rank].ledger->sites, wait->op->site,
                           absent->stack)) {
        facts.route = &route;
    }
    // A rank may have left a broadcast already, so all that are not awaited have made the call.
    uint32_t n_missing = rk_rank_set_count(wait->awaited->ranks);
    uint32_t n_present = wait->op->among_neighbours
                             ? n_waiters
                             : rk_rank_set_count(wait->members->ranks) - n_missing;
    bool is_minority = n_present < n_missing && !wait->op->among_neighbours;
    facts.is_early = is_minority && is_cycle && !facts.instead && !facts.in_same_call &&
                     rk_rank_set_equal(blame->culprits, waiters);
    bool is_extra = is_minority && have_all_finalized(waits, missing) &&
                    rk_rank_set_equal(missing, wait->awaited->ranks);
    RkCause *cause = rk_cause_new(is_extra || facts.is_early ? RK_CAUSE_EXTRA_COLLECTIVE
                                                             : RK_CAUSE_SKIPPED_COLLECTIVE,
                                  RK_CERTAINTY_LIKELY, &rk_missing_facts_schema, &facts);
    if (is_extra) {
        cause->culprits = rk_rank_set_copy(wait->members->ranks);
        rk_rank_set_remove_all(cause->culprits, missing);
    } else if (facts.instead &&
               (n_missing < n_present || (n_missing == n_present && is_smaller(wait, crossed)))) {
        cause->culprits = rk_rank_set_copy(missing);
    }
    return cause;
}
