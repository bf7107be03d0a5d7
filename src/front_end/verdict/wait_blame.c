#include "front_end/verdict/wait_blame.h"

#include "common/base/scoped.h"
#include "front_end/verdict/deadlock_proof.h"
#include "front_end/verdict/wait_graph.h"

static void add_holding_waits(GPtrArray *holding, const RkMpiWaits *waits, uint32_t rank,
                              const RkCaller *caller)
{
    RkMatch firmest = rk_deadlock_firmest_match(waits, rank, caller);
    RK_FOREACH_WAIT (wait, waits, rank) {
        // An operation that has its match holds a thread up only if nothing else can.
        bool holds = wait->match == firmest || (wait->match != RK_MATCH_FOUND &&
                                                (caller->needs_one || firmest != RK_MATCH_NEEDED));
        if (wait->caller == caller && wait->op->kind != RK_OP_UNKNOWN && holds) {
            g_ptr_array_add(holding, (gpointer)wait);
        }
    }
}

GPtrArray *rk_blame_holding_waits(const RkMpiWaits *waits)
{
    GPtrArray *holding = g_ptr_array_new();
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        const RkRankState *state = &waits->ranks[rank];
        // A rank that is stopped waits to be continued, whatever call it is in.
        if (!state->still || state->ledger->stopped || state->ledger->gone) {
            continue;
        }
        RK_FOREACH_VALUE (const RkCaller, caller, state->ledger->callers) {
            if (caller->polled ? state->polling : caller->call != NULL) {
                add_holding_waits(holding, waits, rank, caller);
            }
        }
    }
    return holding;
}

static uint32_t target_of(const RkMpiWaits *waits, const RkMpiWait *wait)
{
    return wait->awaited ? waits->size + wait->awaited->index : (uint32_t)wait->op->peer;
}

// When the ranks are known to be stuck, a wait that a running rank could still satisfy is not the
// cause, and is left out.
static GPtrArray *choose_waits(const RkMpiWaits *waits, const RkRankSet *stuck)
{
    g_autoptr(GPtrArray) holding = rk_blame_holding_waits(waits);
    if (rk_rank_set_is_empty(stuck)) {
        return g_steal_pointer(&holding);
    }
    g_autofree bool *may_act = g_new0(bool, waits->groups->len);
    RK_FOREACH (const RkMpiGroup, group, waits->groups) {
        RK_FOREACH_RANK (member, group->ranks) {
            may_act[group->index] |= !rk_rank_set_contains(stuck, member);
        }
    }
    GPtrArray *chosen = g_ptr_array_new();
    RK_FOREACH (const RkMpiWait, wait, holding) {
        if (rk_rank_set_contains(stuck, wait->rank) &&
            (wait->members ? !may_act[wait->members->index]
                           : rk_rank_set_contains(stuck, wait->op->peer))) {
            g_ptr_array_add(chosen, (gpointer)wait);
        }
    }
    return chosen;
}

// The nodes are the ranks, then the groups.
static RkWaitPosition *find_positions(const RkMpiWaits *waits, const GPtrArray *chosen)
{
    g_autoptr(RkWaitGraph) graph = rk_wait_graph_new(waits->size + waits->groups->len);
    g_autofree bool *linked = g_new0(bool, waits->groups->len);
    RK_FOREACH (const RkMpiWait, wait, chosen) {
        rk_wait_graph_add_edge(graph, wait->rank, target_of(waits, wait));
        if (wait->awaited && !linked[wait->awaited->index]) {
            linked[wait->awaited->index] = true;
            RK_FOREACH_RANK (member, wait->awaited->ranks) {
                rk_wait_graph_add_edge(graph, target_of(waits, wait), member);
            }
        }
    }
    return rk_wait_graph_find_positions(graph);
}

// A receive from MPI_ANY_SOURCE also waits for every rank that has finished. While there is a
// cycle, those ranks are not blamed unless another wait names them.
static void excuse_bystanders(const RkMpiWaits *waits, const GPtrArray *chosen,
                              RkWaitPosition *positions)
{
    g_autofree bool *named = g_new0(bool, waits->size + waits->groups->len);
    bool has_cycle = false;
    RK_FOREACH (const RkMpiWait, wait, chosen) {
        named[target_of(waits, wait)] |= !wait->awaited || wait->op->kind == RK_OP_COLLECTIVE;
        has_cycle |= positions[wait->rank] == RK_POSITION_CYCLE;
    }
    RK_FOREACH (const RkMpiGroup, group, waits->groups) {
        RK_FOREACH_RANK (member, group->ranks) {
            named[member] |= named[waits->size + group->index];
        }
    }
    for (uint32_t rank = 0; has_cycle && rank < waits->size; rank++) {
        if (positions[rank] == RK_POSITION_END && !named[rank]) {
            positions[rank] = RK_POSITION_APART;
        }
    }
}

static bool is_moving(const RkRankState *state)
{
    return state->ledger && !state->still && state->still_us == 0;
}

// Returns for each node whether the ranks that wait for it are part of the fault. Fills @ends.
static bool *mark_fault(const RkMpiWaits *waits, const RkWaitPosition *positions, RkRankSet *ends)
{
    bool *at_fault = g_new0(bool, waits->size + waits->groups->len);
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        if (positions[rank] == RK_POSITION_END && !is_moving(&waits->ranks[rank])) {
            at_fault[rank] = true;
            rk_rank_set_add(ends, rank);
        }
    }
    RK_FOREACH (const RkMpiGroup, group, waits->groups) {
        RK_FOREACH_RANK (member, group->ranks) {
            at_fault[waits->size + group->index] |= at_fault[member];
        }
    }
    for (uint32_t i = 0; rk_rank_set_is_empty(ends) && i < waits->size + waits->groups->len; i++) {
        at_fault[i] = positions[i] == RK_POSITION_CYCLE;
    }
    return at_fault;
}

// MPI_Finalize waits for the other ranks, but that is worth saying only if nothing else waits.
static void blame_late_finalize(RkBlame *blame, const RkMpiWaits *waits)
{
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        const RkRankState *state = &waits->ranks[rank];
        if (state->still && state->ledger->phase == RK_PHASE_FINALIZING) {
            rk_rank_set_add(blame->waiters, rank);
        } else if (state->still && state->ledger->phase == RK_PHASE_RUNNING) {
            rk_rank_set_add(blame->ends, rank);
        }
    }
}

static guint hash_place(gconstpointer place)
{
    return place ? rk_frame_hash(place) : 0;
}

static gboolean places_equal(gconstpointer a, gconstpointer b)
{
    return a && b ? rk_frame_same_place(a, b) : a == b;
}

GPtrArray *rk_blame_group_by_place(const RkRankSet *ranks, const RkRankThreads *threads)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new(hash_place, places_equal);
    RK_FOREACH_RANK (rank, ranks) {
        const RkFrame *place = threads[rank].activity.place;
        RkRankSet *group = g_hash_table_lookup(by_place, place);
        if (!group) {
            group = rk_rank_set_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_place, (gpointer)place, group);
        }
        rk_rank_set_add(group, rank);
    }
    return groups;
}

static void blame_smallest_groups(RkBlame *blame, const RkRankThreads *threads)
{
    g_autoptr(GPtrArray) groups = rk_blame_group_by_place(blame->waiters, threads);
    uint32_t smallest = UINT32_MAX;
    RK_FOREACH (const RkRankSet, group, groups) {
        smallest = MIN(smallest, rk_rank_set_count(group));
    }
    RK_FOREACH (const RkRankSet, group, groups) {
        if (rk_rank_set_count(group) == smallest) {
            rk_rank_set_add_all(blame->culprits, group);
        }
    }
}

RkBlame *rk_blame_new(const RkMpiWaits *waits, const RkRankThreads *threads, const RkRankSet *stuck)
{
    g_autoptr(RkBlame) blame = g_new(RkBlame, 1);
    *blame = (RkBlame){g_ptr_array_new(), rk_rank_set_new(), rk_rank_set_new(), rk_rank_set_new()};
    g_autoptr(GPtrArray) chosen = choose_waits(waits, stuck);
    g_autofree RkWaitPosition *positions = find_positions(waits, chosen);
    if (!rk_rank_set_is_empty(stuck)) {
        excuse_bystanders(waits, chosen, positions);
    }
    g_autofree bool *at_fault = mark_fault(waits, positions, blame->ends);
    bool is_cycle = rk_rank_set_is_empty(blame->ends);
    RK_FOREACH (const RkMpiWait, wait, chosen) {
        bool takes_part = !is_cycle || at_fault[wait->rank] || wait->op->kind == RK_OP_COLLECTIVE;
        if (takes_part && at_fault[target_of(waits, wait)]) {
            g_ptr_array_add(blame->waits, (gpointer)wait);
            rk_rank_set_add(blame->waiters, wait->rank);
        }
    }
    if (chosen->len == 0) {
        blame_late_finalize(blame, waits);
    } else if (is_cycle) {
        blame_smallest_groups(blame, threads);
    }
    rk_rank_set_add_all(blame->culprits, blame->ends);
    bool found = !rk_rank_set_is_empty(blame->waiters) && !rk_rank_set_is_empty(blame->culprits);
    return found ? g_steal_pointer(&blame) : NULL;
}

void rk_blame_free(RkBlame *blame)
{
    if (blame) {
        g_ptr_array_unref(blame->waits);
        rk_rank_set_free(blame->waiters);
        rk_rank_set_free(blame->ends);
        rk_rank_set_free(blame->culprits);
        g_free(blame);
    }
}
