#include "front_end/verdict/wait_graph.h"

#define NONE UINT32_MAX

typedef struct {
    RkWaitRule rule;
    uint32_t n_out;
    uint32_t first_out, first_in; // The heads of its two lists of edges.
} Node;

typedef struct {
    uint32_t waiter, awaited;
    uint32_t next_out, next_in;
} Edge;

struct RkWaitGraph {
    GArray *nodes, *edges;
};

static Node *node_at(const RkWaitGraph *graph, uint32_t index)
{
    return &g_array_index(graph->nodes, Node, index);
}

static const Edge *edge_at(const RkWaitGraph *graph, uint32_t index)
{
    return &g_array_index(graph->edges, Edge, index);
}

RkWaitGraph *rk_wait_graph_new(uint32_t n_nodes)
{
    RkWaitGraph *graph = g_new(RkWaitGraph, 1);
    graph->nodes = g_array_new(false, false, sizeof(Node));
    graph->edges = g_array_new(false, false, sizeof(Edge));
    while (graph->nodes->len < n_nodes) {
        rk_wait_graph_add_node(graph, RK_NEEDS_NOTHING);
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

uint32_t rk_wait_graph_add_node(RkWaitGraph *graph, RkWaitRule rule)
{
    Node node = {.rule = rule, .first_out = NONE, .first_in = NONE};
    g_array_append_val(graph->nodes, node);
    return graph->nodes->len - 1;
}

void rk_wait_graph_set_rule(RkWaitGraph *graph, uint32_t node, RkWaitRule rule)
{
    node_at(graph, node)->rule = rule;
}

void rk_wait_graph_add_edge(RkWaitGraph *graph, uint32_t waiter, uint32_t awaited)
{
    g_assert(waiter < graph->nodes->len && awaited < graph->nodes->len);
    Node *from = node_at(graph, waiter), *to = node_at(graph, awaited);
    Edge edge = {waiter, awaited, from->first_out, to->first_in};
    from->first_out = to->first_in = graph->edges->len;
    from->n_out++;
    g_array_append_val(graph->edges, edge);
}

bool *rk_wait_graph_find_stuck(const RkWaitGraph *graph)
{
    uint32_t n = graph->nodes->len, n_released = 0;
    g_autofree uint32_t *needed = g_new(uint32_t, n), *released = g_new(uint32_t, n);
    for (uint32_t i = 0; i < n; i++) {
        const Node *node = node_at(graph, i);
        needed[i] = node->rule == RK_NEEDS_ALL ? node->n_out : node->rule == RK_NEEDS_ONE;
        if (needed[i] == 0) {
            released[n_released++] = i;
        }
    }
    for (uint32_t i = 0; i < n_released; i++) {
        for (uint32_t e = node_at(graph, released[i])->first_in; e != NONE;
             e = edge_at(graph, e)->next_in) {
            uint32_t waiter = edge_at(graph, e)->waiter;
            if (needed[waiter] && --needed[waiter] == 0) {
                released[n_released++] = waiter;
            }
        }
    }
    bool *stuck = g_new(bool, n);
    for (uint32_t i = 0; i < n; i++) {
        stuck[i] = needed[i] > 0;
    }
    return stuck;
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
    const RkWaitGraph *graph;
    Visit *visits;
    uint32_t discovered, top;
} Search;

static uint32_t discover(Search *search, uint32_t node, uint32_t parent)
{
    uint32_t order = ++search->discovered, first_edge = node_at(search->graph, node)->first_out;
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
            const Edge *edge = edge_at(search->graph, visit->next_edge);
            visit->next_edge = edge->next_out;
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

RkWaitPosition *rk_wait_graph_find_positions(const RkWaitGraph *graph)
{
    uint32_t n = graph->nodes->len;
    g_autofree Visit *visits = g_new0(Visit, n);
    Search search = {.graph = graph, .visits = visits, .top = NONE};
    for (uint32_t i = 0; i < n; i++) {
        if (!visits[i].order) {
            find_components(&search, i);
        }
    }
    g_autofree bool *leads_out = g_new0(bool, n);
    for (uint32_t e = 0; e < graph->edges->len; e++) {
        uint32_t component = visits[edge_at(graph, e)->waiter].component;
        leads_out[component] |= component != visits[edge_at(graph, e)->awaited].component;
    }
    RkWaitPosition *positions = g_new(RkWaitPosition, n);
    for (uint32_t i = 0; i < n; i++) {
        const Node *node = node_at(graph, i);
        if (node->n_out) {
            positions[i] = leads_out[visits[i].component] ? RK_POSITION_BEHIND : RK_POSITION_CYCLE;
        } else {
            positions[i] = node->first_in == NONE ? RK_POSITION_APART : RK_POSITION_END;
        }
    }
    return positions;
}
