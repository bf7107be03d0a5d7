#include "front_end/verdict/graph_lists.h"

#include "common/base/scoped.h"

#define NONE UINT32_MAX

/** The ranks that wait in one call for one node. */
typedef struct {
    uint32_t awaited;
    uint32_t next; // Another that waits for the same node.
    const char *call;
    bool any;
    RkRankSet *ranks;
} Bundle;

static bool leaves_rank(const RkWaitGraph *graph, const RkGraphEdge *edge)
{
    const RkWaitNode *awaited = rk_wait_graph_node(graph, edge->awaited);
    return edge->role & RK_EDGE_BLAMES && rk_wait_graph_node(graph, edge->waiter)->call &&
           (awaited->kind == RK_WAIT_NODE_RANK || awaited->kind == RK_WAIT_NODE_GROUP);
}

// Returns the Bundles of the threads' edges that are guesses, or of the others. If @only is not
// NULL, both ends must be marked in it. The caller takes over their sets.
static GArray *bundle(const RkWaitGraph *graph, bool guesses, const bool *only)
{
    GArray *bundles = g_array_new(false, false, sizeof(Bundle));
    g_autofree uint32_t *first = g_new(uint32_t, graph->nodes->len);
    for (uint32_t i = 0; i < graph->nodes->len; i++) {
        first[i] = NONE;
    }
    RK_FOREACH_VALUE (const RkGraphEdge, edge, graph->edges) {
        const RkWaitNode *thread = rk_wait_graph_node(graph, edge->waiter);
        if (!leaves_rank(graph, edge) || (edge->evidence == RK_EVIDENCE_GUESSED) != guesses ||
            (only && !(only[edge->waiter] && only[edge->awaited]))) {
            continue;
        }
        bool any = thread->any || rk_wait_graph_node(graph, edge->awaited)->any;
        uint32_t at = first[edge->awaited];
        while (at != NONE && (g_array_index(bundles, Bundle, at).call != thread->call ||
                              g_array_index(bundles, Bundle, at).any != any)) {
            at = g_array_index(bundles, Bundle, at).next;
        }
        if (at == NONE) {
            Bundle added = {edge->awaited, first[edge->awaited], thread->call, any,
                            rk_rank_set_new()};
            at = first[edge->awaited] = bundles->len;
            g_array_append_val(bundles, added);
        }
        rk_rank_set_add(g_array_index(bundles, Bundle, at).ranks, thread->rank);
    }
    return bundles;
}

static RkRankSet *ranks_of(const RkWaitGraph *graph, uint32_t node)
{
    const RkRankSet *members = rk_wait_graph_node(graph, node)->members;
    return members ? rk_rank_set_copy(members) : rk_rank_set_new_single(node);
}

void rk_graph_list_waits(const RkJobGraph *job, GArray *edges)
{
    g_autoptr(GArray) bundles = bundle(job->graph, false, NULL);
    RK_FOREACH_VALUE (const Bundle, each, bundles) {
        RkWaitEdge edge = {each->ranks, ranks_of(job->graph, each->awaited), each->call, each->any};
        g_array_append_val(edges, edge);
    }
}

// Returns for each node whether it stays where it is while the stopped ranks do, if every wait ends
// only as the program means it to.
static bool *find_held(const RkJobGraph *job)
{
    const RkWaitGraph *graph = job->graph;
    g_autoptr(RkWaitGraph) meant = rk_wait_graph_new(graph->nodes->len);
    bool *is_held = g_new0(bool, graph->nodes->len);
    for (uint32_t rank = 0; rank < job->size; rank++) {
        is_held[rank] = job->ranks[rank].stop != NULL;
        rk_wait_graph_node(meant, rank)->rule = is_held[rank] ? RK_NEEDS_ONE : RK_NEEDS_NOTHING;
    }
    RK_FOREACH_VALUE (const RkGraphEdge, edge, graph->edges) {
        if (edge->role & RK_EDGE_BLAMES && !is_held[edge->waiter]) {
            rk_wait_graph_node(meant, edge->waiter)->rule =
                rk_wait_graph_node(graph, edge->waiter)->any ? RK_NEEDS_ONE : RK_NEEDS_ALL;
            rk_wait_graph_add_edge(meant, (RkGraphEdge){edge->waiter, edge->awaited, RK_EDGE_BOTH});
        }
    }
    g_autofree bool *is_stuck = rk_wait_graph_find_stuck(meant, RK_EVIDENCE_GUESSED);
    rk_wait_graph_mark_waiters(meant, is_held);
    for (uint32_t i = 0; i < graph->nodes->len; i++) {
        is_held[i] &= is_stuck[i];
    }
    return is_held;
}

static void held_clear(gpointer data)
{
    RkHeldRanks *held = data;
    rk_rank_set_free(held->ranks);
    rk_rank_set_free(held->stopped);
}

// Adds the ranks of @bundles that are not @listed yet, and wait for @stopped ranks themselves or
// not.
static void add_held(const RkJobGraph *job, const GArray *bundles, const RkRankSet *stopped,
                     bool is_guess, RkRankSet *listed, GArray *list)
{
    for (int behind = 0; behind < 2; behind++) {
        RK_FOREACH_VALUE (const Bundle, each, bundles) {
            RkHeldRanks held = {rk_rank_set_copy(each->ranks), each->call,
                                ranks_of(job->graph, each->awaited), is_guess};
            rk_rank_set_remove_all(held.ranks, listed);
            rk_rank_set_keep(held.stopped, stopped);
            if (rk_rank_set_is_empty(held.ranks) || rk_rank_set_is_empty(held.stopped) != behind) {
                held_clear(&held);
                continue;
            }
            rk_rank_set_add_all(listed, held.ranks);
            g_array_append_val(list, held);
        }
    }
}

GArray *rk_graph_list_held(const RkJobGraph *job)
{
    GArray *list = g_array_new(false, false, sizeof(RkHeldRanks));
    g_array_set_clear_func(list, held_clear);
    g_autofree bool *is_held = find_held(job);
    g_autoptr(RkRankSet) stopped = rk_job_graph_hindered(job, RK_HINDRANCE_DEBUGGER);
    g_autoptr(RkRankSet) listed = rk_rank_set_copy(stopped);
    for (int guesses = 0; guesses < 2; guesses++) {
        g_autoptr(GArray) bundles = bundle(job->graph, guesses, is_held);
        add_held(job, bundles, stopped, guesses, listed, list);
        RK_FOREACH_VALUE (Bundle, each, bundles) {
            rk_rank_set_free(each->ranks);
        }
    }
    return list;
}
