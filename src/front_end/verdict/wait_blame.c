#include "front_end/verdict/wait_blame.h"

#include "common/base/scoped.h"

typedef struct {
    const RkJobGraph *job;
    uint32_t n_nodes;
    // The RkGraphEdge that may lead to the fault. In them a rank stands for all its parts.
    GArray *waits;   // From a rank.
    GArray *members; // From a group that some rank waits for.
    RkWaitPosition *positions;
} Search;

static const RkWaitNode *node_at(const Search *search, uint32_t index)
{
    return rk_wait_graph_node(search->job->graph, index);
}

// Nothing that such a rank's other threads wait for would let it go on.
static bool is_dead_end(const RkRankFacts *facts)
{
    return facts->hindrance >= RK_HINDRANCE_THREADS;
}

// When ranks are known to be stuck, a wait that a running rank could still satisfy is not the
// cause, and is left out.
static void choose_edges(Search *search, const bool *is_stuck, RkEvidence most)
{
    const RkJobGraph *job = search->job;
    g_autofree bool *is_awaited = g_new0(bool, search->n_nodes);
    RK_FOREACH_VALUE (const RkGraphEdge, edge, job->graph->edges) {
        uint32_t rank = node_at(search, edge->waiter)->rank;
        const RkWaitNode *awaited = node_at(search, edge->awaited);
        if (!(edge->role & RK_EDGE_BLAMES) || edge->evidence > most || rank == RK_NO_RANK ||
            (awaited->rank == rank && awaited->kind != RK_WAIT_NODE_RANK) ||
            is_dead_end(&job->ranks[rank])) {
            continue;
        }
        RkGraphEdge wait = *edge;
        wait.waiter = rank;
        wait.awaited = awaited->rank == RK_NO_RANK ? edge->awaited : awaited->rank;
        if (!is_stuck || (is_stuck[rank] && is_stuck[wait.awaited])) {
            g_array_append_val(search->waits, wait);
            is_awaited[wait.awaited] = true;
        }
    }
    RK_FOREACH_VALUE (const RkGraphEdge, edge, job->graph->edges) {
        if (edge->waiter >= job->size && is_awaited[edge->waiter] && edge->role & RK_EDGE_BLAMES &&
            (!is_stuck || !(edge->role & RK_EDGE_RELEASES) || is_stuck[edge->awaited])) {
            g_array_append_vals(search->members, edge, 1);
        }
    }
}

static void find_positions(Search *search)
{
    guint n_waits = search->waits->len;
    g_array_append_vals(search->waits, search->members->data, search->members->len);
    search->positions = rk_wait_graph_find_positions(search->n_nodes, search->waits);
    g_array_set_size(search->waits, n_waits);
}

// Takes from the ends those that no wait with the @least evidence names, if that leaves an end or a
// cycle. With @ignores_any, a wait for any rank names none.
static void keep_named_ends(Search *search, RkEvidence least, bool ignores_any)
{
    g_autofree bool *named = g_new0(bool, search->n_nodes);
    bool has_fault = false;
    RK_FOREACH_VALUE (const RkGraphEdge, wait, search->waits) {
        named[wait->awaited] |=
            wait->evidence >= least && !(ignores_any && node_at(search, wait->awaited)->any);
        has_fault |=
            wait->evidence >= least && search->positions[wait->waiter] == RK_POSITION_CYCLE;
    }
    RK_FOREACH_VALUE (const RkGraphEdge, member, search->members) {
        named[member->awaited] |= named[member->waiter];
    }
    for (uint32_t rank = 0; !ignores_any && rank < search->job->size; rank++) {
        has_fault |= named[rank] && search->positions[rank] == RK_POSITION_END &&
                     !search->job->ranks[rank].is_moving;
    }
    for (uint32_t rank = 0; has_fault && rank < search->job->size; rank++) {
        if (search->positions[rank] == RK_POSITION_END && !named[rank]) {
            search->positions[rank] = RK_POSITION_APART;
        }
    }
}

// A rank that stands still comes before a cycle, and that before a rank that moves. A rank that
// waits for Rankle knows not whom is an end only if no other stands still.
typedef enum {
    FAULT_NONE,
    FAULT_MOVING_END,
    FAULT_CYCLE,
    FAULT_WAITING_END,
    FAULT_END,
    FAULT_FAILED_END,
} Fault;

static Fault rate(const Search *search, uint32_t rank)
{
    const RkRankFacts *facts = &search->job->ranks[rank];
    if (search->positions[rank] != RK_POSITION_END) {
        return search->positions[rank] == RK_POSITION_CYCLE ? FAULT_CYCLE : FAULT_NONE;
    }
    if (rk_rank_has_faulted(facts)) {
        return FAULT_FAILED_END;
    }
    return facts->is_moving                                ? FAULT_MOVING_END
           : facts->hindrance == RK_HINDRANCE_UNKNOWN_WAIT ? FAULT_WAITING_END
                                                           : FAULT_END;
}

// Fills @blame's sets, but for the culprits of a cycle. Returns the ranks at the fault.
static RkRankSet *find_fault(const Search *search, RkBlame *blame)
{
    Fault worst = FAULT_MOVING_END;
    for (uint32_t rank = 0; rank < search->job->size; rank++) {
        worst = MAX(worst, rate(search, rank));
    }
    RkRankSet *ranks = rk_rank_set_new();
    g_autofree bool *at_fault = g_new0(bool, search->n_nodes);
    for (uint32_t rank = 0; rank < search->job->size; rank++) {
        at_fault[rank] = rate(search, rank) == worst;
        if (at_fault[rank]) {
            rk_rank_set_add(ranks, rank);
        }
    }
    bool is_cycle = worst == FAULT_CYCLE;
    RK_FOREACH_VALUE (const RkGraphEdge, member, search->members) {
        at_fault[member->waiter] |= is_cycle
                                        ? search->positions[member->waiter] == RK_POSITION_CYCLE
                                        : at_fault[member->awaited];
    }
    RK_FOREACH_VALUE (const RkGraphEdge, wait, search->waits) {
        const RkWaitNode *awaited = node_at(search, wait->awaited);
        bool is_in_collective = awaited->kind == RK_WAIT_NODE_GROUP && !awaited->any;
        if (at_fault[wait->awaited] && (!is_cycle || at_fault[wait->waiter] || is_in_collective)) {
            rk_rank_set_add(blame->waiters, wait->waiter);
            blame->evidence = MIN(blame->evidence, wait->evidence);
            if (wait->mpi_wait) {
                g_ptr_array_add(blame->waits, (gpointer)wait->mpi_wait);
            }
        }
    }
    if (!is_cycle) {
        rk_rank_set_add_all(blame->ends, ranks);
    }
    if (!is_cycle && worst != FAULT_WAITING_END) {
        rk_rank_set_add_all(blame->culprits, ranks);
    }
    return ranks;
}

// A rank that polls is a culprit only if its own request is the mismatched one. Returns the ranks
// of the @cycle that this leaves.
static RkRankSet *excuse_pollers(const RkJobGraph *job, const RkRankSet *cycle)
{
    RkMismatch strongest = RK_MISMATCH_NONE;
    bool one_polls = false, all_poll = true;
    RK_FOREACH_RANK (rank, cycle) {
        strongest = MAX(strongest, job->ranks[rank].mismatch);
        one_polls |= job->ranks[rank].polls;
        all_poll &= job->ranks[rank].polls;
    }
    RkRankSet *suspects = rk_rank_set_new();
    RK_FOREACH_RANK (rank, cycle) {
        const RkRankFacts *facts = &job->ranks[rank];
        if (!one_polls || (strongest ? facts->mismatch == strongest : all_poll || !facts->polls)) {
            rk_rank_set_add(suspects, rank);
        }
    }
    return suspects;
}

// The culprits are the smallest group of ranks at one call site, or on a tie all such groups.
static void blame_odd_ones(const RkJobGraph *job, const RkRankSet *cycle, RkBlame *blame)
{
    g_autoptr(RkRankSet) suspects = excuse_pollers(job, cycle);
    bool is_narrowed = !rk_rank_set_equal(suspects, cycle);
    g_autoptr(GPtrArray) groups =
        rk_job_graph_group_by_place(job, is_narrowed ? suspects : blame->waiters);
    uint32_t smallest = UINT32_MAX;
    RK_FOREACH (const RkRankSet, group, groups) {
        if (rk_rank_set_intersects(group, suspects)) {
            smallest = MIN(smallest, rk_rank_set_count(group));
        }
    }
    g_autoptr(GPtrArray) odd = g_ptr_array_new();
    RK_FOREACH (RkRankSet, group, groups) {
        if (rk_rank_set_count(group) == smallest && rk_rank_set_intersects(group, suspects)) {
            g_ptr_array_add(odd, group);
        }
    }
    rk_rank_set_free(blame->culprits);
    blame->culprits = rk_rank_set_join((const RkRankSet *const *)odd->pdata, odd->len);
}

RkBlame *rk_blame_new(void)
{
    RkBlame *blame = g_new(RkBlame, 1);
    *blame = (RkBlame){g_ptr_array_new(), rk_rank_set_new(), rk_rank_set_new(), rk_rank_set_new(),
                       RK_EVIDENCE_COUNTED};
    return blame;
}

RkBlame *rk_blame_find(const RkJobGraph *job, const bool *is_stuck, RkEvidence most)
{
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(RkGraphEdge));
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(RkGraphEdge));
    Search search = {job, job->graph->nodes->len, waits, members};
    choose_edges(&search, is_stuck, most);
    if (waits->len == 0) {
        return NULL;
    }
    find_positions(&search);
    g_autofree RkWaitPosition *positions G_GNUC_UNUSED = search.positions;
    // A guess yields to what is known.
    keep_named_ends(&search, RK_EVIDENCE_READ, false);
    if (is_stuck) {
        // A receive from MPI_ANY_SOURCE also waits for every rank that has finished. While there is
        // a cycle, those ranks are not blamed unless another wait names them.
        keep_named_ends(&search, RK_EVIDENCE_GUESSED, true);
    }
    g_autoptr(RkBlame) blame = rk_blame_new();
    g_autoptr(RkRankSet) at_fault = find_fault(&search, blame);
    if (rk_rank_set_is_empty(blame->waiters)) {
        return NULL;
    }
    if (rk_rank_set_is_empty(blame->ends)) {
        blame_odd_ones(job, at_fault, blame);
    }
    return g_steal_pointer(&blame);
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
