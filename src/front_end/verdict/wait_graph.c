#include "front_end/verdict/wait_graph.h"

#include "common/base/scoped.h"

#define NONE UINT32_MAX

RkWaitGraph *rk_wait_graph_new(uint32_t n_ranks)
{
    RkWaitGraph *graph = g_new(RkWaitGraph, 1);
    graph->nodes = g_array_sized_new(false, false, sizeof(RkWaitNode), 2 * n_ranks);
    graph->edges = g_array_sized_new(false, false, sizeof(RkGraphEdge), 2 * n_ranks);
    g_array_set_size(graph->nodes, n_ranks);
    for (uint32_t rank = 0; rank < n_ranks; rank++) {
        *rk_wait_graph_node(graph, rank) = (RkWaitNode){RK_WAIT_NODE_RANK, RK_NEEDS_NOTHING, rank};
    }
    return graph;
}

void rk_wait_graph_free(RkWaitGraph *graph)
{
    if (graph) {
        g_array_unref(graph->nodes);
        g_array_unref(graph->edges);
        g_free(graph);
    }
}

uint32_t rk_wait_graph_add_node(RkWaitGraph *graph, RkWaitNode node)
{
    g_array_append_val(graph->nodes, node);
    return graph->nodes->len - 1;
}

void rk_wait_graph_add_edge(RkWaitGraph *graph, RkGraphEdge edge)
{
    g_assert(edge.waiter < graph->nodes->len && edge.awaited < graph->nodes->len);
    g_array_append_val(graph->edges, edge);
}

uint32_t rk_wait_graph_add_group(RkWaitGraph *graph, const RkRankSet *members, bool any,
                                 RkEvidence evidence)
{
    uint32_t group = rk_wait_graph_add_node(
        graph, (RkWaitNode){RK_WAIT_NODE_GROUP, RK_NEEDS_ONE, RK_NO_RANK, any, .members = members});
    RK_FOREACH_RANK (member, members) {
        rk_wait_graph_add_edge(graph, (RkGraphEdge){group, member, RK_EDGE_BOTH, evidence});
    }
    return group;
}

/** For each node, the list of the edges at one of their ends. */
typedef struct {
    uint32_t *first; // By node.
    uint32_t *next;  // By edge.
} EdgeLists;

static void edge_lists_clear(EdgeLists *lists)
{
    g_free(lists->first);
    g_free(lists->next);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EdgeLists, edge_lists_clear)

static const RkGraphEdge *edge_at(const GArray *edges, uint32_t index)
{
    return &g_array_index(edges, RkGraphEdge, index);
}

static EdgeLists list_edges(uint32_t n_nodes, const GArray *edges, bool by_waiter)
{
    EdgeLists lists = {g_new(uint32_t, n_nodes), g_new(uint32_t, edges->len)};
    for (uint32_t i = 0; i < n_nodes; i++) {
        lists.first[i] = NONE;
    }
    for (uint32_t e = 0; e < edges->len; e++) {
        uint32_t node = by_waiter ? edge_at(edges, e)->waiter : edge_at(edges, e)->awaited;
        lists.next[e] = lists.first[node];
        lists.first[node] = e;
    }
    return lists;
}

// Returns for each node how many of the nodes that it waits for must go on before it does.
static uint32_t *count_needs(const RkWaitGraph *graph, RkEvidence least)
{
    uint32_t *needed = g_new(uint32_t, graph->nodes->len);
    for (uint32_t i = 0; i < graph->nodes->len; i++) {
        needed[i] = rk_wait_graph_node(graph, i)->rule == RK_NEEDS_ONE;
    }
    RK_FOREACH_VALUE (const RkGraphEdge, edge, graph->edges) {
        RkWaitRule rule = rk_wait_graph_node(graph, edge->waiter)->rule;
        if (!(edge->role & RK_EDGE_RELEASES)) {
            continue;
        }
        if (rule == RK_NEEDS_ALL && edge->evidence >= least) {
            needed[edge->waiter]++;
        } else if (rule == RK_NEEDS_ONE && edge->evidence < least) {
            needed[edge->waiter] = 0;
        }
    }
    return needed;
}

bool *rk_wait_graph_find_stuck(const RkWaitGraph *graph, RkEvidence least)
{
    uint32_t n = graph->nodes->len, n_released = 0;
    g_autofree uint32_t *needed = count_needs(graph, least), *released = g_new(uint32_t, n);
    g_auto(EdgeLists) incoming = list_edges(n, graph->edges, false);
    for (uint32_t i = 0; i < n; i++) {
        if (needed[i] == 0) {
            released[n_released++] = i;
        }
    }
    for (uint32_t i = 0; i < n_released; i++) {
        for (uint32_t e = incoming.first[released[i]]; e != NONE; e = incoming.next[e]) {
            const RkGraphEdge *edge = edge_at(graph->edges, e);
            if (edge->role & RK_EDGE_RELEASES && edge->evidence >= least && needed[edge->waiter] &&
                --needed[edge->waiter] == 0) {
                released[n_released++] = edge->waiter;
            }
        }
    }
    bool *stuck = g_new(bool, n);
    for (uint32_t i = 0; i < n; i++) {
        stuck[i] = needed[i] > 0;
    }
    return stuck;
}

void rk_wait_graph_mark_waiters(const RkWaitGraph *graph, bool *marked)
{
    uint32_t n = graph->nodes->len, n_queued = 0;
    g_autofree uint32_t *queue = g_new(uint32_t, n);
    g_auto(EdgeLists) incoming = list_edges(n, graph->edges, false);
    for (uint32_t i = 0; i < n; i++) {
        if (marked[i]) {
            queue[n_queued++] = i;
        }
    }
    for (uint32_t i = 0; i < n_queued; i++) {
        for (uint32_t e = incoming.first[queue[i]]; e != NONE; e = incoming.next[e]) {
            uint32_t waiter = edge_at(graph->edges, e)->waiter;
            if (!marked[waiter]) {
                marked[waiter] = true;
                queue[n_queued++] = waiter;
            }
        }
    }
}

/** A node in Tarjan's search, which keeps its own stack: a chain may be as long as the job. */
typedef struct {
    uint32_t order; // From 1, in order of discovery.
    uint32_t low;
    uint32_t parent, next_edge;
    uint32_t below;     // The next node on the stack of those with no component yet.
    uint32_t component; // Its root.
} Visit;

typedef struct {
    const GArray *edges;
    const EdgeLists *outgoing;
    Visit *visits;
    uint32_t discovered, top;
} Search;

static uint32_t discover(Search *search, uint32_t node, uint32_t parent)
{
    uint32_t order = ++search->discovered, first_edge = search->outgoing->first[node];
    search->visits[node] = (Visit){order, order, parent, first_edge, search->top, NONE};
    search->top = node;
    return node;
}

static void find_components(Search *search, uint32_t start)
{
    Visit *visits = search->visits;
    for (uint32_t node = discover(search, start, NONE); node != NONE;) {
        Visit *visit = &visits[node];
        if (visit->next_edge != NONE) {
            const RkGraphEdge *edge = edge_at(search->edges, visit->next_edge);
            visit->next_edge = search->outgoing->next[visit->next_edge];
            if (!visits[edge->awaited].order) {
                node = discover(search, edge->awaited, node);
            } else if (visits[edge->awaited].component == NONE) {
                visit->low = MIN(visit->low, visits[edge->awaited].order);
            }
            continue;
        }
        while (visit->low == visit->order && visit->component == NONE) {
            visits[search->top].component = node;
            search->top = visits[search->top].below;
        }
        node = visit->parent;
        if (node != NONE) {
            visits[node].low = MIN(visits[node].low, visit->low);
        }
    }
}

RkWaitPosition *rk_wait_graph_find_positions(uint32_t n_nodes, const GArray *edges)
{
    g_auto(EdgeLists) outgoing = list_edges(n_nodes, edges, true);
    g_autofree Visit *visits = g_new0(Visit, n_nodes);
    Search search = {edges, &outgoing, visits, .top = NONE};
    for (uint32_t i = 0; i < n_nodes; i++) {
        if (!visits[i].order && outgoing.first[i] != NONE) {
            find_components(&search, i);
        }
    }
    g_autofree bool *leads_out = g_new0(bool, n_nodes);
    RkWaitPosition *positions = g_new0(RkWaitPosition, n_nodes);
    RK_FOREACH_VALUE (const RkGraphEdge, edge, edges) {
        uint32_t component = visits[edge->waiter].component;
        leads_out[component] |= component != visits[edge->awaited].component;
        positions[edge->awaited] = RK_POSITION_END;
    }
    RK_FOREACH_VALUE (const RkGraphEdge, edge, edges) {
        positions[edge->waiter] =
            leads_out[visits[edge->waiter].component] ? RK_POSITION_BEHIND : RK_POSITION_CYCLE;
    }
    return positions;
}
