/* wait_graph.h: who waits for whom. A node is anything that waits or is waited for. A group that
 * many wait for is one node, which keeps the number of edges linear. Every question takes time
 * linear in nodes and edges. */
#pragma once

#include "common/base/rank_set.h"

typedef enum {
    RK_WAIT_NODE_RANK,
    RK_WAIT_NODE_THREAD,
    RK_WAIT_NODE_GROUP, /* The ranks that a collective lacks, or any of which could send. */
    RK_WAIT_NODE_PROCESS,
} RkWaitNodeKind;

/** When a node goes on, by its RK_EDGE_RELEASES edges. */
typedef enum {
    RK_NEEDS_NOTHING, /* At once. */
    RK_NEEDS_ONE,     /* When one of those it waits for does; never if there are none. */
    RK_NEEDS_ALL,     /* When all of them do. */
} RkWaitRule;

typedef struct {
    RkWaitNodeKind kind;
    RkWaitRule rule;
    uint32_t rank;            /* That it is, or is part of. RK_NO_RANK for what ranks share. */
    bool any;                 /* One of its RK_EDGE_BLAMES edges would satisfy it. */
    const char *call;         /* Of a thread: the call in which it waits for ranks, or NULL. */
    const RkRankSet *members; /* Of a group. */
} RkWaitNode;

/** How an edge is known. A proof may rest on all but a guess. */
typedef enum {
    RK_EVIDENCE_GUESSED, /* From the look of a stack. */
    RK_EVIDENCE_READ,    /* From a lock, the kernel or a debugger. */
    RK_EVIDENCE_COUNTED, /* From records of every call that was made. */
} RkEvidence;

/** What an edge says. Many things could end a wait that the program means only one of to end. */
typedef enum {
    RK_EDGE_RELEASES = 1 << 0, /* The awaited node could end the wait. Proofs follow these. */
    RK_EDGE_BLAMES = 1 << 1,   /* It is meant to. The search for culprits follows these. */
    RK_EDGE_BOTH = RK_EDGE_RELEASES | RK_EDGE_BLAMES,
} RkEdgeRole;

typedef struct {
    uint32_t waiter, awaited;
    RkEdgeRole role;
    RkEvidence evidence;
    const void *mpi_wait; /* The RkMpiWait that it stands for, or NULL. */
} RkGraphEdge;

typedef struct {
    GArray *nodes; /* RkWaitNode */
    GArray *edges; /* RkGraphEdge, in the order of adding. */
} RkWaitGraph;

/** Returns a graph whose nodes 0 to @n_ranks - 1 are those ranks, and need nothing. */
RkWaitGraph *rk_wait_graph_new(uint32_t n_ranks);
void rk_wait_graph_free(RkWaitGraph *graph);

/** The pointer holds until the next node is added. */
static inline RkWaitNode *rk_wait_graph_node(const RkWaitGraph *graph, uint32_t index)
{
    return &g_array_index(graph->nodes, RkWaitNode, index);
}

/** Returns the new node's index. */
uint32_t rk_wait_graph_add_node(RkWaitGraph *graph, RkWaitNode node);
void rk_wait_graph_add_edge(RkWaitGraph *graph, RkGraphEdge edge);

/** Adds a node that any of @members releases, with an edge to each. They must outlive @graph. */
uint32_t rk_wait_graph_add_group(RkWaitGraph *graph, const RkRankSet *members, bool any,
                                 RkEvidence evidence);

/**
 * Returns for each node whether it can never go on. An edge with less than the @least evidence is
 * taken to lead to a node that goes on. Free with g_free().
 */
bool *rk_wait_graph_find_stuck(const RkWaitGraph *graph, RkEvidence least);

/** Sets @marked for every node from which edges lead to a marked one. */
void rk_wait_graph_mark_waiters(const RkWaitGraph *graph, bool *marked);

/** A node's position on the chains of waits. */
typedef enum {
    RK_POSITION_APART,  /* It neither waits nor is waited for. */
    RK_POSITION_BEHIND, /* It waits, and its chains end elsewhere. */
    RK_POSITION_END,    /* It is waited for, and waits for nothing. */
    RK_POSITION_CYCLE,  /* It is in a cycle from which no chain leads out. */
} RkWaitPosition;

/** Returns the position of each of @n_nodes nodes, by the RkGraphEdge in @edges. Free with
 * g_free(). */
RkWaitPosition *rk_wait_graph_find_positions(uint32_t n_nodes, const GArray *edges);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWaitGraph, rk_wait_graph_free)
