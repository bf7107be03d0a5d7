#include "rank/mpi_check/partners.h"

#include "rank/mpi_check/comms.h"

static int ins[RK_MAX_NEIGHBOURS], outs[RK_MAX_NEIGHBOURS];

// These return how many neighbours there are, and list them if they fit.

static int list_in_grid(RkWord comm)
{
    int n_dimensions = 0;
    rk_mpi.abi.cartdim_get(comm, &n_dimensions);
    for (int i = 0, n = 0; i < n_dimensions && n < RK_MAX_NEIGHBOURS; i++, n += 2) {
        rk_mpi.abi.cart_shift(comm, i, 1, &ins[n], &ins[n + 1]);
    }
    return 2 * n_dimensions;
}

static int list_in_graph(RkWord comm, int rank)
{
    int count = 0;
    rk_mpi.abi.graph_neighbors_count(comm, rank, &count);
    if (count <= RK_MAX_NEIGHBOURS) {
        rk_mpi.abi.graph_neighbors(comm, rank, count, ins);
    }
    return count;
}

static int list_in_distributed_graph(RkWord comm, int *n_out)
{
    static int weights[RK_MAX_NEIGHBOURS];
    int n_in = 0, is_weighted = 0;
    rk_mpi.abi.dist_graph_neighbors_count(comm, &n_in, n_out, &is_weighted);
    if (n_in <= RK_MAX_NEIGHBOURS && *n_out <= RK_MAX_NEIGHBOURS) {
        rk_mpi.abi.dist_graph_neighbors(comm, n_in, ins, weights, *n_out, outs, weights);
    }
    return n_in;
}

bool rk_partners_find(RkMpiCall *call, RkPartners *sources, RkPartners *targets)
{
    const RkAbi *abi = &rk_mpi.abi;
    if (!call->row->among_neighbours) {
        *sources = *targets = (RkPartners){call->comm->n_peers};
        return true;
    }
    RkWord comm = rk_handle_at(call, call->row->comm);
    int topology;
    if (!abi->dist_graph_neighbors || abi->topo_test(comm, &topology) != 0) {
        return false;
    }
    if (topology == abi->dist_graph) {
        targets->ranks = outs;
        *sources = (RkPartners){list_in_distributed_graph(comm, &targets->count), ins};
    } else if (topology == abi->cart) {
        *sources = *targets = (RkPartners){list_in_grid(comm), ins};
    } else if (topology == abi->graph) {
        *sources = *targets = (RkPartners){list_in_graph(comm, call->comm->rank), ins};
    } else {
        return false;
    }
    return sources->count <= RK_MAX_NEIGHBOURS && targets->count <= RK_MAX_NEIGHBOURS;
}

int rk_partners_find_part(const RkPartners *partners, int peer)
{
    if (!partners->ranks) {
        return peer >= 0 && peer < partners->count ? peer : -1;
    }
    int found = -1, n_found = 0;
    for (int i = 0; i < partners->count; i++) {
        if (partners->ranks[i] == peer) {
            found = i;
            n_found++;
        }
    }
    return n_found == 1 ? found : -1;
}

bool rk_partners_include(const RkPartners *partners, int peer)
{
    for (int i = 0; partners->ranks && i < partners->count; i++) {
        if (partners->ranks[i] == peer) {
            return true;
        }
    }
    return !partners->ranks && peer >= 0 && peer < partners->count;
}
