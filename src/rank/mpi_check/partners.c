#include "rank/mpi_check/partners.h"

#include "rank/mpi_check/comms.h"
#include "rank/preload/topology.h"

enum {
    MAX_NEIGHBOURS = 256,
};

bool rk_partners_find(RkMpiCall *call, RkPartners *sources, RkPartners *targets)
{
    if (!call->row->among_neighbours) {
        *sources = *targets = (RkPartners){call->comm->n_peers};
        return true;
    }
    static int room[RK_TOPOLOGY_ROOM(MAX_NEIGHBOURS)];
    RkNeighbours found;
    if (!rk_topology_find_neighbours(&rk_mpi.abi, rk_handle_at(call, call->row->comm),
                                     call->comm->rank, room, MAX_NEIGHBOURS, &found)) {
        return false;
    }
    *sources = (RkPartners){found.n_sources, found.sources};
    *targets = (RkPartners){found.n_targets, found.targets};
    return true;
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
