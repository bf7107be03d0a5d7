#include "front_end/verdict/group_causes.h"

#include "common/base/scoped.h"
#include "front_end/verdict/call_fact.h"
#include "front_end/verdict/group_parting.h"

enum {
    MAX_WAITS = 8, // Of the different waits, so many are examined.
};

static const RkEnum difference_enum =
    RK_ENUM(GroupDifference, "", "operation", "root", "datatype", "count", "operator");

const RkSchema rk_group_facts_schema = RK_SCHEMA(
    GroupFacts, RK_FIELD(RkGroupFacts, call, STRUCT, .schema = &rk_group_call_fact_schema),
    RK_FIELD(RkGroupFacts, other, POINTER, .schema = &rk_group_call_fact_schema),
    RK_FIELD(RkGroupFacts, missing, RANKS),
    RK_FIELD(RkGroupFacts, difference, ENUM, .enumeration = &difference_enum),
    RK_FIELD(RkGroupFacts, surplus, I64), RK_FIELD(RkGroupFacts, hangs_at, I64),
    RK_FIELD(RkGroupFacts, parted_earlier, BOOL), RK_FIELD(RkGroupFacts, is_even, BOOL),
    RK_FIELD(RkGroupFacts, is_late, BOOL), RK_FIELD(RkGroupFacts, is_queued, BOOL),
    RK_FIELD(RkGroupFacts, lacks_record, BOOL), RK_FIELD(RkGroupFacts, lacks_root, BOOL),
    RK_FIELD(RkGroupFacts, timeout_ms, I64), RK_FIELD(RkGroupFacts, is_lasting, BOOL));

typedef struct {
    const RkGroupWaits *waits;
    const RkBlame *blame;
} Search;

// Takes @culprits, which may be NULL.
static RkCause *make_cause(RkCauseKind kind, const RkGroupWait *wait, RkGroupFacts *facts,
                           RkRankSet *culprits)
{
    facts->hangs_at = wait->meeting ? wait->meeting->number : 0;
    facts->timeout_ms = wait->op->timeout_ms;
    RkCause *cause = rk_cause_new(kind, RK_CERTAINTY_LIKELY, &rk_group_facts_schema, facts);
    cause->culprits = culprits;
    return cause;
}

// Returns the ranks that wait as @wait does.
static RkRankSet *gather_waiters(const Search *search, const RkGroupWait *wait)
{
    RkRankSet *ranks = rk_rank_set_new_single(wait->rank);
    for (uint32_t rank = 0;
         wait->meeting && (rank = rk_rank_set_next(wait->group->members, rank)) != RK_NO_RANK;
         rank++) {
        const RkGroupWait *own = rk_group_wait_of(search->waits, rank);
        if (own && own->meeting == wait->meeting) {
            rk_rank_set_add(ranks, rank);
        }
    }
    return ranks;
}

// Returns the members whose collective of that number is like @model, and with @by_site from the
// same line.
static RkRankSet *gather_alike(const Search *search, const RkJobGroup *group,
                               const RkGroupOp *model, bool by_site)
{
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH_RANK (rank, group->members) {
        const RkGroupRank *entry = rk_group_rank(search->waits, rank);
        const RkGroupOp *op =
            entry ? rk_group_op_find(entry->record, model->group, model->number) : NULL;
        if (op && !rk_group_ops_compare(op, model) && (!by_site || op->site == model->site)) {
            rk_rank_set_add(ranks, rank);
        }
    }
    return ranks;
}

// Tests whether the rank's last call from the line of @op was like @other, and not like @op.
static bool has_changed(const RkRankLedger *record, const RkGroupOp *op, const RkGroupOp *other)
{
    for (const RkGroupOp *old = op; old-- > (const RkGroupOp *)record->group_ops->data;) {
        if (old->group == op->group && old->site == op->site && old->name == op->name) {
            return !rk_group_ops_compare(old, other) && rk_group_ops_compare(old, op);
        }
    }
    return false;
}

// The smaller side is blamed, and of two equal ones the one that has left its usual course. Returns
// -1 if nothing tells them apart.
static int choose_odd_side(const RkGroupParting *parting, const RkRankLedger *const records[2],
                           RkRankSet *const sides[2])
{
    int64_t excess = (int64_t)rk_rank_set_count(sides[0]) - rk_rank_set_count(sides[1]);
    bool changed[] = {has_changed(records[0], parting->ops[0], parting->ops[1]),
                      has_changed(records[1], parting->ops[1], parting->ops[0])};
    return excess ? excess > 0 : changed[0] != changed[1] ? changed[1] : parting->odd_side;
}

static RkCauseKind name_parting(const RkGroupParting *parting, int culprit,
                                RkCallDifference difference)
{
    if (parting->surplus_side >= 0) {
        return parting->surplus_side == culprit ? RK_CAUSE_EXTRA_COLLECTIVE
                                                : RK_CAUSE_SKIPPED_COLLECTIVE;
    }
    return difference == RK_DIFFERS_IN_COUNT ? RK_CAUSE_SIZE_MISMATCH
                                             : RK_CAUSE_COLLECTIVE_MISMATCH;
}

// Two calls through one helper function are told apart by the lines that called that.
static void contrast(RkGroupCallFact *fact, RkSite site, RkSite other)
{
    RkCallFact lines = {0};
    if (site.place && other.place && rk_frame_same_place(site.place, other.place)) {
        rk_call_fact_contrast(&lines, site, other);
    }
    fact->caller = lines.inner.line ? lines.place : (RkFrame){0};
}

static RkCause *explain_parting(const Search *search, const RkGroupWait *wait,
                                const uint32_t ranks[2], const RkGroupParting *parting)
{
    const RkGroupOp *const *ops = parting->ops;
    RkCallDifference difference = rk_group_ops_compare(ops[0], ops[1]);
    bool by_site = !difference || difference == RK_DIFFERS_IN_ROOT;
    g_autoptr(RkRankSet) first = gather_alike(search, wait->group, ops[0], by_site);
    g_autoptr(RkRankSet) second = gather_alike(search, wait->group, ops[1], by_site);
    g_autoptr(RkRankSet) both = rk_rank_set_copy(first); // Their roots are not known.
    rk_rank_set_keep(both, second);
    rk_rank_set_remove_all(first, both);
    rk_rank_set_remove_all(second, both);
    if (rk_rank_set_is_empty(first) || rk_rank_set_is_empty(second)) {
        return NULL;
    }
    RkRankSet *const sides[] = {first, second};
    const RkRankLedger *const records[] = {search->waits->ranks[ranks[0]].record,
                                           search->waits->ranks[ranks[1]].record};
    int odd = choose_odd_side(parting, records, sides);
    RkGroupCallFact calls[2];
    for (int i = 0; i < 2; i++) {
        calls[i] = rk_group_call_fact_make(search->waits, ranks[i], ops[i], sides[i]);
        contrast(&calls[i], rk_site_find(records[i]->sites, ops[i]->site),
                 rk_site_find(records[!i]->sites, ops[!i]->site));
    }
    // DDP makes its calls on every rank that gives it cause to.
    int surplus = parting->surplus_side;
    if (odd < 0 && surplus >= 0 && rk_group_call_is_of_step(&calls[surplus])) {
        odd = !surplus;
    }
    int culprit = odd >= 0 ? odd : MAX(surplus, 0);
    const RkMeeting *meeting =
        rk_meetings_obtain(search->waits->meetings, wait->group, parting->number);
    RkGroupFacts facts = {
        calls[culprit],
        &calls[!culprit],
        meeting->lacking,
        .difference = difference,
        .surplus = parting->surplus,
        .parted_earlier = parting->is_older && parting->number < wait->meeting->number,
        .is_even = odd < 0,
        .is_lasting = rk_meeting_is_mismatch(wait->meeting),
    };
    // Members that differ from both sides are to blame too.
    RkRankSet *culprits = rk_rank_set_copy(sides[culprit]);
    for (guint i = 0; meeting->sides->len > 2 && i < meeting->sides->len; i++) {
        rk_rank_set_add_all(culprits, ((const RkMeetingSide *)meeting->sides->pdata[i])->ranks);
    }
    (odd < 0 ? rk_rank_set_add_all : rk_rank_set_remove_all)(culprits, sides[!culprit]);
    return make_cause(name_parting(parting, culprit, difference), wait, &facts, culprits);
}

static RkCause *find_mismatch(const Search *search, const RkGroupWait *wait)
{
    if (!wait->meeting || !rk_meeting_is_mismatch(wait->meeting)) {
        return NULL;
    }
    const RkMeetingSide *first = wait->meeting->sides->pdata[0];
    const RkMeetingSide *second = wait->meeting->sides->pdata[1];
    uint32_t ranks[] = {first->rank, second->rank};
    RkGroupParting parting = rk_group_parting_find(search->waits, wait->op->group, ranks);
    RkCause *cause = parting.number ? explain_parting(search, wait, ranks, &parting) : NULL;
    parting = (RkGroupParting){wait->meeting->number, {first->op, second->op}, -1, 0, -1};
    return cause ? cause : explain_parting(search, wait, ranks, &parting);
}

// Returns the first rank that @wait lacks, and at which the blame lies; or RK_NO_RANK.
static uint32_t find_lacking(const Search *search, const RkGroupWait *wait)
{
    const RkBlame *blame = search->blame;
    g_autoptr(RkRankSet) ranks = wait->meeting ? rk_rank_set_copy(wait->meeting->lacking)
                                               : rk_rank_set_copy(wait->group->members);
    rk_rank_set_keep(ranks, rk_rank_set_is_empty(blame->ends) ? blame->waiters : blame->ends);
    uint32_t peer = wait->meeting || wait->op->peer == RK_ANY ? rk_rank_set_next(ranks, 0)
                                                              : (uint32_t)wait->op->peer;
    return peer != RK_NO_RANK && rk_rank_set_contains(ranks, peer) ? peer : RK_NO_RANK;
}

// A rank that may still come has made a mistake only if its earlier calls broke the rules.
static RkCause *find_earlier_parting(const Search *search, const RkGroupWait *wait)
{
    uint32_t ranks[] = {wait->rank, wait->meeting ? find_lacking(search, wait) : RK_NO_RANK};
    if (!wait->meeting || !rk_group_rank(search->waits, ranks[1])) {
        return NULL;
    }
    RkGroupParting parting = rk_group_parting_find(search->waits, wait->op->group, ranks);
    bool may_come = !rk_group_wait_of(search->waits, ranks[1]) &&
                    !rk_group_rank_has_left(search->waits, ranks[1]);
    if (!parting.number || (may_come && !rk_group_ops_compare(parting.ops[0], parting.ops[1]))) {
        return NULL;
    }
    return explain_parting(search, wait, ranks, &parting);
}

// Returns the wait of the rank for which @wait waits in a cycle, or NULL.
static const RkGroupWait *find_next(const Search *search, const RkGroupWait *wait)
{
    return rk_rank_set_is_empty(search->blame->ends) && rk_group_wait_lacks_ranks(wait)
               ? rk_group_wait_of(search->waits, find_lacking(search, wait))
               : NULL;
}

static RkSite site_of(const Search *search, const RkGroupWait *wait)
{
    return rk_site_find(search->waits->ranks[wait->rank].record->sites, wait->op->site);
}

static RkCause *find_crossed_groups(const Search *search, const RkGroupWait *wait)
{
    const RkGroupWait *next = wait->meeting ? find_next(search, wait) : NULL;
    if (!next || !next->meeting || next->group == wait->group) {
        return NULL;
    }
    const RkGroupWait *pair[] = {wait, next};
    g_autoptr(RkRankSet) first = gather_waiters(search, wait);
    g_autoptr(RkRankSet) second = gather_waiters(search, next);
    RkRankSet *const sides[] = {first, second};
    rk_rank_set_keep(second, wait->meeting->lacking);
    bool is_mutual = rk_rank_set_intersects(first, next->meeting->lacking);
    if (is_mutual) {
        rk_rank_set_keep(first, next->meeting->lacking);
    }
    int64_t excess = (int64_t)rk_rank_set_count(first) - rk_rank_set_count(second);
    int culprit = excess > 0;
    RkGroupCallFact other = rk_group_wait_fact(search->waits, pair[!culprit], sides[!culprit]);
    RkGroupFacts facts = {
        rk_group_wait_fact(search->waits, pair[culprit], sides[culprit]), &other,
        .is_even = !excess, .is_lasting = true,
        .is_queued = rk_rank_set_intersects(sides[culprit], pair[!culprit]->meeting->behind)};
    RK_FOREACH_RANK (rank, search->blame->waiters) {
        facts.is_lasting &=
            rank >= search->waits->size || !search->waits->ranks[rank].threads.has_other;
    }
    // The rank that stands further down in the same function has passed the others' call by.
    bool has_skipped =
        excess && is_mutual && !facts.is_queued &&
        rk_site_distance(site_of(search, pair[culprit]), site_of(search, pair[!culprit])) > 0;
    RkRankSet *culprits = is_mutual ? rk_rank_set_copy(sides[culprit]) : NULL;
    if (is_mutual && !excess) {
        rk_rank_set_add_all(culprits, sides[!culprit]);
    }
    return make_cause(has_skipped ? RK_CAUSE_SKIPPED_COLLECTIVE : RK_CAUSE_CROSSED_GROUPS, wait,
                      &facts, culprits);
}

static RkCause *find_message_mistake(const Search *search, const RkGroupWait *wait)
{
    const RkGroupWait *next = wait->meeting ? NULL : find_next(search, wait);
    if (!next) {
        return NULL;
    }
    g_autoptr(RkRankSet) own = rk_rank_set_new_single(wait->rank);
    g_autoptr(RkRankSet) peer = rk_rank_set_new_single(next->rank);
    RkGroupCallFact other = rk_group_wait_fact(search->waits, next, peer);
    RkGroupFacts facts = {rk_group_wait_fact(search->waits, wait, own), &other};
    bool is_answer = !next->meeting && next->op->kind != wait->op->kind &&
                     (next->op->peer == (int32_t)wait->rank || next->op->peer == RK_ANY);
    bool both_send = wait->op->kind == RK_GROUP_OP_SEND && next->op->kind == RK_GROUP_OP_SEND;
    RkCauseKind kind = is_answer && next->group != wait->group ? RK_CAUSE_COMMUNICATOR_MISMATCH
                       : is_answer && next->op->tag != wait->op->tag ? RK_CAUSE_TAG_MISMATCH
                       : both_send                                   ? RK_CAUSE_SEND_BEFORE_RECEIVE
                                                                     : RK_CAUSE_CYCLE;
    return make_cause(kind, wait, &facts, NULL);
}

static RkCause *find_unfinished(const Search *search, const RkGroupWait *wait)
{
    if (!wait->meeting || rk_group_wait_lacks_ranks(wait) ||
        rk_rank_set_is_empty(wait->meeting->finished) ||
        !rk_rank_set_contains(search->blame->culprits, wait->rank)) {
        return NULL;
    }
    g_autoptr(RkRankSet) ranks = gather_waiters(search, wait);
    RkGroupCallFact other = rk_group_wait_fact(search->waits, wait, wait->meeting->finished);
    RkGroupFacts facts = {rk_group_wait_fact(search->waits, wait, ranks), &other};
    return make_cause(RK_CAUSE_GPU_WAIT, wait, &facts, NULL);
}

static RkCause *find_absent(const Search *search, const RkGroupWait *wait)
{
    const RkBlame *blame = search->blame;
    uint32_t absent = rk_group_wait_lacks_ranks(wait) ? find_lacking(search, wait) : RK_NO_RANK;
    // In a cycle, a rank that waits in no group waits in MPI.
    bool is_cycle = rk_rank_set_is_empty(blame->ends);
    if (absent == RK_NO_RANK || (is_cycle ? rk_group_wait_of(search->waits, absent) != NULL
                                          : !rk_rank_set_contains(blame->culprits, absent))) {
        return NULL;
    }
    const RkMeeting *meeting = wait->meeting;
    g_autoptr(RkRankSet) ranks = gather_waiters(search, wait);
    g_autoptr(RkRankSet) missing =
        meeting ? rk_rank_set_copy(meeting->lacking) : rk_rank_set_new_single(absent);
    rk_rank_set_keep(missing, is_cycle ? blame->waiters : blame->culprits);
    RkGroupFacts facts = {rk_group_wait_fact(search->waits, wait, ranks),
                          NULL,
                          missing,
                          .lacks_record = !rk_group_rank(search->waits, absent),
                          .is_late = meeting && rk_rank_set_contains(meeting->late, absent),
                          .is_queued = meeting ? rk_rank_set_contains(meeting->behind, absent)
                                               : wait->counterpart != NULL};
    bool has_left = rk_group_rank_has_left(search->waits, absent) && !facts.is_late;
    return make_cause(is_cycle   ? RK_CAUSE_CYCLE
                      : has_left ? RK_CAUSE_LEFT_JOB
                                 : RK_CAUSE_ABSENT_RANK,
                      wait, &facts, NULL);
}

static RkCause *find_stuck_collective(const Search *search, const RkGroupWait *wait)
{
    if (!wait->meeting || rk_group_wait_lacks_ranks(wait) ||
        rk_rank_set_is_empty(wait->group->members) ||
        wait->group->group->gaps & RK_GROUP_GAP_MEMBERS ||
        !rk_rank_set_is_empty(search->blame->culprits)) {
        return NULL;
    }
    g_autoptr(RkRankSet) ranks = gather_waiters(search, wait);
    RkGroupFacts facts = {rk_group_wait_fact(search->waits, wait, ranks),
                          .lacks_root = rk_group_op_is_rooted(wait->op) && !wait->op->has_root};
    return make_cause(RK_CAUSE_STUCK_COLLECTIVE, wait, &facts, NULL);
}

// Adds the waits of @ranks, one for each collective.
static void list_waits(const Search *search, const RkRankSet *ranks, GPtrArray *list)
{
    guint limit = list->len + MAX_WAITS;
    RK_FOREACH_RANK (rank, ranks) {
        const RkGroupWait *wait = rk_group_wait_of(search->waits, rank);
        bool is_new = wait && list->len < limit;
        for (guint i = 0; is_new && wait->meeting && i < list->len; i++) {
            is_new = ((const RkGroupWait *)list->pdata[i])->meeting != wait->meeting;
        }
        if (is_new) {
            g_ptr_array_add(list, (gpointer)wait);
        }
    }
}

RkCause *rk_find_group_cause(const RkCauseSearch *search)
{
    // A mistake that leads to others comes before them.
    static RkCause *(*const finders[])(const Search *, const RkGroupWait *) = {
        find_mismatch,   find_earlier_parting, find_crossed_groups,   find_message_mistake,
        find_unfinished, find_absent,          find_stuck_collective,
    };
    if (!search->group_waits || !search->group_waits->size) {
        return NULL;
    }
    Search own = {search->group_waits, search->blame};
    g_autoptr(GPtrArray) waits = g_ptr_array_new();
    list_waits(&own, search->blame->waiters, waits);
    list_waits(&own, search->blame->ends, waits);
    for (size_t i = 0; i < G_N_ELEMENTS(finders); i++) {
        RK_FOREACH (const RkGroupWait, wait, waits) {
            RkCause *cause = finders[i](&own, wait);
            if (cause) {
                return cause;
            }
        }
    }
    return NULL;
}

const RkRankSet *rk_group_cause_awaited(const RkCause *cause)
{
    const RkGroupFacts *facts =
        cause && cause->schema == &rk_group_facts_schema ? cause->facts : NULL;
    if (!facts || !facts->other || !facts->missing) {
        return NULL;
    }
    uint32_t count = rk_rank_set_count(facts->missing);
    return count && count + rk_rank_set_count(facts->call.ranks) >=
                        rk_rank_set_count(facts->other->ranks)
               ? facts->missing
               : NULL;
}

bool rk_group_cause_is_lasting(const RkCause *cause)
{
    return cause && cause->schema == &rk_group_facts_schema &&
           ((const RkGroupFacts *)cause->facts)->is_lasting;
}
