/* wait_graph.h: who waits for whom. A node is anything that waits or is waited for: a rank, a
 * thread, or a group that many wait for, which keeps the number of edges linear. Both questions
 * take time linear in nodes and edges. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct RkWaitGraph RkWaitGraph;

/** When a node goes on. */
typedef enum {
    RK_NEEDS_NOTHING, /* At once. */
    RK_NEEDS_ONE,     /* When one of those it waits for does; never if there are none. */
    RK_NEEDS_ALL,     /* When all of them do. */
} RkWaitRule;

/** Returns a graph whose nodes 0 to @n_nodes - 1 need nothing. */
RkWaitGraph *rk_wait_graph_new(uint32_t n_nodes);
void rk_wait_graph_free(RkWaitGraph *graph);

uint32_t rk_wait_graph_add_node(RkWaitGraph *graph, RkWaitRule rule);
void rk_wait_graph_set_rule(RkWaitGraph *graph, uint32_t node, RkWaitRule rule);
void rk_wait_graph_add_edge(RkWaitGraph *graph, uint32_t waiter, uint32_t awaited);

/** Returns for each node whether it can never go on. Free with g_free(). */
bool *rk_wait_graph_find_stuck(const RkWaitGraph *graph);

/** A node's position on the chains of waits. */
typedef enum {
    RK_POSITION_APART,  /* It neither waits nor is waited for. */
    RK_POSITION_BEHIND, /* It waits, and its chains end elsewhere. */
    RK_POSITION_END,    /* It is waited for, and waits for nothing. */
    RK_POSITION_CYCLE,  /* It is in a cycle from which no chain leads out. */
} RkWaitPosition;

/** Returns each node's position, whatever its rule. Free with g_free(). */
RkWaitPosition *rk_wait_graph_find_positions(const RkWaitGraph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWaitGraph, rk_wait_graph_free)
