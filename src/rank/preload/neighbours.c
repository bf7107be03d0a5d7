#include "rank/preload/neighbours.h"

// Each of these fills @ranks, which has room for RK_LEDGER_NEIGHBOURS, and returns how many it has.

static int query_cart(RkWord comm, int *ranks)
{
    int dimensions = 0, n = 0;
    rk_recorder.abi.cartdim_get(comm, &dimensions);
    for (int i = 0; i < dimensions && 2 * dimensions <= RK_LEDGER_NEIGHBOURS; i++, n += 2) {
        rk_recorder.abi.cart_shift(comm, i, 1, &ranks[n], &ranks[n + 1]);
    }
    return n;
}

static int query_graph(RkWord comm, int rank, int *ranks)
{
    int n = 0;
    rk_recorder.abi.graph_neighbors_count(comm, rank, &n);
    bool fits = n > 0 && n <= RK_LEDGER_NEIGHBOURS;
    return fits && rk_recorder.abi.graph_neighbors(comm, rank, n, ranks) == 0 ? n : 0;
}

// A rank may wait for those that it sends to, as well as for those that it receives from.
static int query_dist_graph(RkWord comm, int *ranks)
{
    const RkAbi *abi = &rk_recorder.abi;
    int in = 0, out = 0, weighted = 0, *weights = ranks + RK_LEDGER_NEIGHBOURS;
    abi->dist_graph_neighbors_count(comm, &in, &out, &weighted);
    bool found = in + out <= RK_LEDGER_NEIGHBOURS &&
                 abi->dist_graph_neighbors(comm, in, ranks, weights, out, ranks + in, weights) == 0;
    return found ? in + out : 0;
}

bool rk_neighbours_record(int comm, RkWord handle)
{
    static uint64_t queried[RK_LEDGER_COMMS]; // The identity that each entry had then.
    const RkAbi *abi = &rk_recorder.abi;
    RkLedgerComm *entry = &rk_recorder.page->comms[comm];
    if (queried[comm] == entry->id || !abi->dist_graph_neighbors) {
        return entry->n_neighbours;
    }
    // The second half takes the weights of a distributed graph.
    int *ranks = rk_recorder_scratch(2 * sizeof(int) * RK_LEDGER_NEIGHBOURS), topology = 0;
    abi->topo_test(handle, &topology);
    int n = !ranks                        ? 0
            : topology == abi->cart       ? query_cart(handle, ranks)
            : topology == abi->graph      ? query_graph(handle, entry->rank, ranks)
            : topology == abi->dist_graph ? query_dist_graph(handle, ranks)
                                          : 0;
    rk_change_begin();
    queried[comm] = entry->id;
    for (int i = 0; i < n; i++) {
        // At the edge of a grid stands MPI_PROC_NULL.
        if (ranks[i] >= 0) {
            rk_recorder.page->neighbours[comm][entry->n_neighbours++] = ranks[i];
        }
    }
    rk_change_end();
    return entry->n_neighbours;
}
