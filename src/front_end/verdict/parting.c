#include "front_end/verdict/parting.h"

#include "common/base/scoped.h"
#include "front_end/verdict/call_fact.h"

// What each pair of calls adds to the fit of two histories.
enum {
    FIT_SAME = 2,
    FIT_ROLES = 1,     // Different lines that belong together, such as a root's and the others'.
    FIT_DOUBTFUL = -1, // Different lines, of which a rank uses both.
    FIT_ILLEGAL = -4,
    FIT_SURPLUS = -3, // Once, for a run of calls that the other side lacks.
};

typedef const RkHistory *const *Sides;

static bool is_known(uint32_t site)
{
    return site & RK_SITE_ID_BIT;
}

static bool has_used(const RkHistory *history, const RkMpiOperation *op)
{
    return rk_history_tally(history, op->site) != NULL;
}

// Tests whether @history calls from @site only as the root if @as_root, and never as it otherwise.
static bool keeps_role(const RkHistory *history, uint32_t site, bool as_root)
{
    RK_FOREACH (const RkMpiOperation, run, history->runs) {
        if (run->site == site && (run->peer == history->local_rank) != as_root) {
            return false;
        }
    }
    return true;
}

// Tests whether the sites of @a and @b were once paired, and both sides went on to one third site.
// They are then the two branches of a condition: after a surplus, the next calls would differ too.
static bool are_alternatives(Sides sides, const RkMpiOperation *a, const RkMpiOperation *b)
{
    RK_FOREACH (const RkMpiOperation, run, sides[0]->runs) {
        const RkMpiOperation *other =
            run->site == a->site ? rk_history_at(sides[1], run->number) : NULL;
        if (!other || other->site != b->site) {
            continue;
        }
        int64_t next = MIN(rk_run_last(run), rk_run_last(other)) + 1;
        const RkMpiOperation *x = rk_history_at(sides[0], next), *y = rk_history_at(sides[1], next);
        if (x && y && x->site == y->site && x->site != a->site && x->site != b->site) {
            return true;
        }
    }
    return false;
}

static bool have_roles(Sides sides, const RkMpiOperation *a, const RkMpiOperation *b)
{
    if ((!has_used(sides[0], b) && !has_used(sides[1], a)) || are_alternatives(sides, a, b)) {
        return true;
    }
    bool a_is_root = a->peer == sides[0]->local_rank, b_is_root = b->peer == sides[1]->local_rank;
    return a->peer >= 0 && a_is_root != b_is_root && keeps_role(sides[0], b->site, b_is_root) &&
           keeps_role(sides[1], a->site, a_is_root) && keeps_role(sides[0], a->site, a_is_root) &&
           keeps_role(sides[1], b->site, b_is_root);
}

// Walks two histories side by side, over stretches in which neither changes its call.
typedef struct {
    Sides sides;
    GHashTable *fits; // Of the pairs of different sites that have been examined.
    int64_t at[2], length;
    const RkMpiOperation *calls[2];
} Walk;

static int fit_pair(const Walk *walk, const RkMpiOperation *a, const RkMpiOperation *b)
{
    if (rk_collectives_compare(a, b)) {
        return FIT_ILLEGAL;
    }
    if (!is_known(a->site) || !is_known(b->site)) {
        return 0;
    }
    gpointer key = GSIZE_TO_POINTER((uint64_t)a->site << 32 | b->site);
    int fit = a->site == b->site ? FIT_SAME : GPOINTER_TO_INT(g_hash_table_lookup(walk->fits, key));
    if (!fit) {
        fit = have_roles(walk->sides, a, b) ? FIT_ROLES : FIT_DOUBTFUL;
        g_hash_table_insert(walk->fits, key, GINT_TO_POINTER(fit));
    }
    return fit;
}

static bool walk_on(Walk *walk)
{
    int64_t step = walk->length;
    walk->length = INT64_MAX;
    for (int i = 0; i < 2; i++) {
        walk->at[i] += step;
        walk->calls[i] = rk_history_at(walk->sides[i], walk->at[i]);
        if (walk->calls[i]) {
            walk->length = MIN(walk->length, rk_run_last(walk->calls[i]) - walk->at[i] + 1);
        }
    }
    return walk->calls[0] && walk->calls[1];
}

static int64_t fit_stretch(const Walk *walk)
{
    return walk->length * fit_pair(walk, walk->calls[0], walk->calls[1]);
}

// Fits the rest of the histories. If one has calls left over that the other is not on its way to
// make, those are a surplus too.
static int64_t fit_rest(Walk walk)
{
    int64_t fit = 0;
    while (walk_on(&walk)) {
        fit += fit_stretch(&walk);
    }
    for (int i = 0; i < 2; i++) {
        fit += walk.calls[i] && walk.sides[!i]->has_left ? FIT_SURPLUS : 0;
    }
    return fit;
}

typedef struct {
    RkParting parting;
    int64_t fit;
} Explanation;

static void consider(Explanation *best, const Walk *walk, int side, int64_t surplus, int64_t fit)
{
    if (fit > best->fit) {
        *best = (Explanation){{walk->at[0], {walk->calls[0], walk->calls[1]}, side, surplus}, fit};
    }
}

// Tests whether @shifted fits better than @plain for as long as it fits at all. A rank may part
// again later, as when it leaves an inner loop early in many steps.
static bool is_convincing(Walk plain, Walk shifted)
{
    int64_t gain = FIT_SURPLUS, length = 0;
    while (walk_on(&shifted) && fit_stretch(&shifted) >= 0) {
        gain += fit_stretch(&shifted);
        length += shifted.length;
    }
    for (plain.length = 0; length > 0 && walk_on(&plain); length -= plain.length) {
        plain.length = MIN(plain.length, length);
        gain -= fit_stretch(&plain);
    }
    return gain > 0;
}

// Tries surpluses of @side that begin where @walk stands, and end before the other side's call.
static void try_closed_surpluses(Explanation *best, Explanation *convincing, const Walk *walk,
                                 int side, int64_t fit_before)
{
    const RkMpiOperation *wanted = walk->calls[!side];
    RK_FOREACH (const RkMpiOperation, run, walk->sides[side]->runs) {
        int fit = side ? fit_pair(walk, wanted, run) : fit_pair(walk, run, wanted);
        if (run->number <= walk->at[side] || fit <= 0) {
            continue;
        }
        Walk shifted = {walk->sides, walk->fits, {walk->at[0], walk->at[1]}};
        shifted.at[side] = run->number;
        int64_t surplus = run->number - walk->at[side];
        int64_t total = fit_before + FIT_SURPLUS + fit_rest(shifted);
        consider(best, walk, side, surplus, total);
        if (is_convincing(*walk, shifted)) {
            consider(convincing, walk, side, surplus, total);
        }
    }
}

static RkSite find_site(Sides sides, const RkMpiOperation *const calls[2], int side)
{
    return rk_site_find(sides[side]->ledger->sites, calls[side]->site);
}

// The ranks hang before their histories meet again. The side whose call comes first in the source
// has a call that the other has passed over; failing that, the side that repeats an old call.
static void try_open_surplus(Explanation *best, const Walk *walk, int64_t fit_before)
{
    Sides sides = walk->sides;
    bool is_shared[2] = {has_used(sides[1], walk->calls[0]), has_used(sides[0], walk->calls[1])};
    if (walk->calls[0]->site == walk->calls[1]->site || (!is_shared[0] && !is_shared[1])) {
        return;
    }
    int64_t distance =
        rk_site_distance(find_site(sides, walk->calls, 0), find_site(sides, walk->calls, 1));
    int side = distance ? distance > 0 : is_shared[0] != is_shared[1] ? is_shared[1] : -1;
    consider(best, walk, side, 0, fit_before + FIT_SURPLUS);
}

static Explanation explain_recent(Sides sides, int64_t start)
{
    g_autoptr(GHashTable) fits = g_hash_table_new(NULL, NULL);
    Walk walk = {sides, fits, {start, start}};
    Explanation best = {{.surplus_side = -1}, fit_rest(walk)};
    for (int64_t fit_before = 0; walk_on(&walk); fit_before += fit_stretch(&walk)) {
        int fit = fit_pair(&walk, walk.calls[0], walk.calls[1]);
        if (fit >= 0) {
            continue;
        }
        Explanation convincing = {.fit = INT64_MIN};
        try_closed_surpluses(&best, &convincing, &walk, 0, fit_before);
        try_closed_surpluses(&best, &convincing, &walk, 1, fit_before);
        if (convincing.parting.number) {
            return convincing;
        }
        try_open_surplus(&best, &walk, fit_before);
        if (fit == FIT_ILLEGAL) {
            if (!best.parting.number) {
                best.parting = (RkParting){walk.at[0], {walk.calls[0], walk.calls[1]}, -1};
            }
            break;
        }
    }
    return best;
}

// Tests whether, before call @number, @history has ever gone from its last call to @next.
static bool is_habit(const RkHistory *history, int64_t number, const RkMpiOperation *next)
{
    const RkMpiOperation *last = rk_history_at(history, number - 1), *before = NULL;
    RK_FOREACH (const RkMpiOperation, run, history->runs) {
        bool follows = last && before && before->site == last->site && run->number < number;
        bool repeats =
            last && run->site == last->site && MIN(rk_run_last(run), number - 1) > run->number;
        if (run->site == next->site && (follows || repeats)) {
            return true;
        }
        before = run;
    }
    return false;
}

static int find_odd_side(Sides sides, const RkParting *parting)
{
    int usual[2];
    for (int i = 0; i < 2; i++) {
        const RkMpiOperation *call = parting->calls[i];
        usual[i] =
            !call ? 1 : 2 * is_habit(sides[i], parting->number, call) + has_used(sides[!i], call);
    }
    return usual[0] == usual[1] ? -1 : usual[0] > usual[1];
}

static int compare_firsts(gconstpointer a, gconstpointer b)
{
    int64_t x = (*(const RkTally *const *)a)->first->number;
    int64_t y = (*(const RkTally *const *)b)->first->number;
    return (x > y) - (x < y);
}

// Returns the RkTallies of @history by their first calls.
static GPtrArray *list_tallies(const RkHistory *history)
{
    GPtrArray *tallies = g_ptr_array_new();
    GHashTableIter iterator;
    gpointer tally;
    g_hash_table_iter_init(&iterator, history->sites);
    while (g_hash_table_iter_next(&iterator, NULL, &tally)) {
        g_ptr_array_add(tallies, tally);
    }
    g_ptr_array_sort(tallies, compare_firsts);
    return tallies;
}

// What the first calls from the sites that both sides share tell of the time before @start.
typedef struct {
    int64_t in_step; // The last that had the same number on both sides, or 0.
    int64_t offset;  // By how much side 0 is later in the last two, if they agree on that; else 0.
} Firsts;

static Firsts compare_first_calls(Sides sides, int64_t start)
{
    g_autoptr(GPtrArray) tallies = list_tallies(sides[0]);
    Firsts firsts = {0};
    int64_t last_offset = 0;
    bool is_in_step = false;
    RK_FOREACH (const RkTally, tally, tallies) {
        const RkTally *other = rk_history_tally(sides[1], tally->first->site);
        if (other && MAX(tally->first->number, other->first->number) < start) {
            int64_t offset = tally->first->number - other->first->number;
            firsts.in_step = offset ? firsts.in_step : other->first->number;
            firsts.offset = offset == last_offset ? offset : 0;
            last_offset = offset;
            is_in_step |= !offset && MIN(tally->last, other->last) >= start;
        }
    }
    // A loop that began in step and still runs would show a parting among the recent calls.
    firsts.offset = is_in_step ? 0 : firsts.offset;
    return firsts;
}

// Returns the call @number of @history, if the tallies show what it was.
static const RkMpiOperation *recall(const GPtrArray *tallies, int64_t number)
{
    const RkMpiOperation *found = NULL;
    size_t n_possible = 0;
    RK_FOREACH (const RkTally, tally, tallies) {
        if (tally->first->number == number || tally->last == number) {
            return tally->first;
        }
        if (tally->first->number < number && number < tally->last) {
            found = tally->first;
            n_possible++;
        }
    }
    return n_possible == 1 ? found : NULL;
}

// Looks between the calls @after and @before for the earliest first call from a site that the other
// side did not match with a first call of its own.
static RkParting find_old_parting(Sides sides, int64_t after, int64_t before)
{
    g_autoptr(GPtrArray) first = list_tallies(sides[0]), second = list_tallies(sides[1]);
    const GPtrArray *tallies[2] = {first, second};
    RkParting parting = {0};
    for (int side = 0; side < 2; side++) {
        RK_FOREACH (const RkTally, tally, tallies[side]) {
            int64_t number = tally->first->number;
            const RkMpiOperation *other =
                number > after && number < before ? recall(tallies[!side], number) : NULL;
            bool is_shared = has_used(sides[!side], tally->first);
            bool is_matched = other && (other->site == tally->first->site ||
                                        (!is_shared && !has_used(sides[side], other)));
            if (number > after && number < before && !is_matched) {
                // A site that the other reaches later has been reached too early.
                parting = (RkParting){number, .surplus_side = is_shared ? !side : side};
                parting.calls[side] = tally->first;
                parting.calls[!side] = other;
                parting.odd_side = side;
                before = number;
            }
        }
    }
    return parting;
}

RkParting rk_parting_find(const RkHistory *const sides[2])
{
    int64_t start = MAX(sides[0]->first, sides[1]->first);
    RkParting parting = explain_recent(sides, start).parting;
    Firsts firsts = compare_first_calls(sides, start);
    parting.is_older = start > 1 && parting.number == start;
    if (parting.is_older || firsts.offset) {
        RkParting old = find_old_parting(sides, firsts.in_step, start);
        if (old.number) {
            return old;
        }
    }
    if (parting.is_older) {
        parting.surplus_side = -1;
        parting.surplus = 0;
    }
    parting.odd_side = parting.number && !parting.is_older ? find_odd_side(sides, &parting) : -1;
    return parting;
}

const RkMpiOperation *rk_parting_find_uneven(const RkHistory *const sides[2])
{
    g_autoptr(GPtrArray) tallies = list_tallies(sides[0]);
    const RkMpiOperation *found = NULL;
    size_t count = 0;
    RK_FOREACH (const RkTally, tally, tallies) {
        const RkTally *other = rk_history_tally(sides[1], tally->first->site);
        if (other && other->times != tally->times) {
            found = tally->first;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

int64_t rk_histories_likeness(const RkHistory *a, const RkHistory *b)
{
    int64_t shared = 0;
    GHashTableIter iterator;
    gpointer site;
    g_hash_table_iter_init(&iterator, a->sites);
    while (g_hash_table_iter_next(&iterator, &site, NULL)) {
        shared += g_hash_table_contains(b->sites, site);
    }
    return 3 * shared - g_hash_table_size(a->sites) - g_hash_table_size(b->sites);
}
