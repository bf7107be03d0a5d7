#include "rank/preload/neighbours.h"

#include "rank/preload/topology.h"

static void append(int comm, const int *ranks, int count)
{
    RkLedgerComm *entry = &rk_recorder.page->comms[comm];
    for (int i = 0; i < count; i++) {
        // At the edge of a grid stands MPI_PROC_NULL.
        if (ranks[i] >= 0) {
            rk_recorder.page->neighbours[comm][entry->n_neighbours++] = ranks[i];
        }
    }
}

bool rk_neighbours_record(int comm, RkWord handle)
{
    static uint64_t queried[RK_LEDGER_COMMS]; // The identity that each entry had then.
    RkLedgerComm *entry = &rk_recorder.page->comms[comm];
    if (queried[comm] == entry->id) {
        return entry->n_neighbours;
    }
    int *room = rk_recorder_scratch(sizeof *room * RK_TOPOLOGY_ROOM(RK_LEDGER_NEIGHBOURS));
    RkNeighbours found;
    bool is_found = room && rk_topology_find_neighbours(&rk_recorder.abi, handle, entry->rank, room,
                                                        RK_LEDGER_NEIGHBOURS, &found);
    // A rank may wait for those that it sends to, as well as for those that it receives from.
    int n_other_targets = is_found && found.targets != found.sources ? found.n_targets : 0;
    rk_change_begin();
    queried[comm] = entry->id;
    if (is_found && found.n_sources + n_other_targets <= RK_LEDGER_NEIGHBOURS) {
        append(comm, found.sources, found.n_sources);
        append(comm, found.targets, n_other_targets);
    }
    rk_change_end();
    return entry->n_neighbours;
}
