#include "rank/preload/topology.h"

// Each of these returns how many sources there are, or -1 if they could not be listed.

static int list_in_grid(const RkAbi *abi, RkWord comm, int *ranks, int limit)
{
    int n_dimensions = 0, n = 0;
    if (abi->cartdim_get(comm, &n_dimensions) != 0 || 2 * n_dimensions > limit) {
        return -1;
    }
    for (int i = 0; i < n_dimensions; i++, n += 2) {
        abi->cart_shift(comm, i, 1, &ranks[n], &ranks[n + 1]);
    }
    return n;
}

static int list_in_graph(const RkAbi *abi, RkWord comm, int rank, int *ranks, int limit)
{
    int n = 0;
    bool fits = abi->graph_neighbors_count(comm, rank, &n) == 0 && n <= limit;
    return fits && (n == 0 || abi->graph_neighbors(comm, rank, n, ranks) == 0) ? n : -1;
}

static int list_in_distributed_graph(const RkAbi *abi, RkWord comm, int *room, int limit,
                                     int *n_out)
{
    int n_in = 0, is_weighted = 0, *outs = room + limit, *weights = outs + limit;
    bool fits = abi->dist_graph_neighbors_count(comm, &n_in, n_out, &is_weighted) == 0 &&
                n_in <= limit && *n_out <= limit;
    return fits && abi->dist_graph_neighbors(comm, n_in, room, weights, *n_out, outs, weights) == 0
               ? n_in
               : -1;
}

bool rk_topology_find_neighbours(const RkAbi *abi, RkWord comm, int rank, int *room, int limit,
                                 RkNeighbours *found)
{
    int topology;
    if (!abi->dist_graph_neighbors || abi->topo_test(comm, &topology) != 0) {
        return false;
    }
    *found = (RkNeighbours){room, room};
    if (topology == abi->dist_graph) {
        found->targets = room + limit;
        found->n_sources = list_in_distributed_graph(abi, comm, room, limit, &found->n_targets);
    } else {
        found->n_sources = found->n_targets =
            topology == abi->cart    ? list_in_grid(abi, comm, room, limit)
            : topology == abi->graph ? list_in_graph(abi, comm, rank, room, limit)
                                     : -1;
    }
    return found->n_sources >= 0;
}
