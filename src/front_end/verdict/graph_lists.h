/* graph_lists.h: the graph's waits, gathered by sets of ranks. */
#pragma once

#include "front_end/verdict/job_graph.h"

/** Appends to @edges an RkWaitEdge for each call and awaited node of the waits that are known. */
void rk_graph_list_waits(const RkJobGraph *job, GArray *edges);

/** Running ranks that cannot go on until a debugger lets others. */
typedef struct {
    RkRankSet *ranks;
    const char *call;
    RkRankSet *stopped; /* Those that they wait for themselves. None if they wait behind others. */
    bool is_guess;
} RkHeldRanks;

/** Returns the RkHeldRanks, in an array that owns their sets. */
GArray *rk_graph_list_held(const RkJobGraph *job);
