#include "rank/replay/mpi/comms.h"

#include "rank/mpi_check/table.h"
#include "rank/replay/mpi/stream.h"

enum {
    MAX_PEERS = 1 << 26,
};

static RkTable shapes;
static RkCommShape world;

const RkCommShape *rk_comm_find(RkWord handle)
{
    return rk_table_get(&shapes, handle);
}

const RkCommShape *rk_comm_find_world(RkWord handle)
{
    return handle == rk_mpi.abi.comm_world && world.size && rk_mpi_is_running() ? &world : NULL;
}

static void ask_for_grid(RkWord handle, RkCommShape *shape)
{
    const RkAbi *abi = &rk_mpi.abi;
    abi->cartdim_get(handle, &shape->n_dimensions);
    shape->n_sources = shape->n_destinations = 2 * shape->n_dimensions;
    for (int i = 0; i < shape->n_dimensions && i < 32; i++) {
        int below = 0, above = 0;
        abi->cart_shift(handle, i, 1, &below, &above);
        shape->missing_neighbours |= (uint64_t)(below == abi->proc_null) << 2 * i |
                                     (uint64_t)(above == abi->proc_null) << (2 * i + 1);
    }
}

static void ask_for_shape(RkWord handle, RkCommShape *shape)
{
    const RkAbi *abi = &rk_mpi.abi;
    int is_inter = 0, topology = 0;
    abi->comm_rank(handle, &shape->rank);
    abi->comm_size(handle, &shape->size);
    abi->comm_test_inter(handle, &is_inter);
    if (is_inter) {
        rk_mpi_extras.comm_remote_size(handle, &shape->remote_size);
        return;
    }
    abi->topo_test(handle, &topology);
    if (topology == abi->cart) {
        ask_for_grid(handle, shape);
    } else if (topology == abi->graph) {
        abi->graph_neighbors_count(handle, shape->rank, &shape->n_sources);
        shape->n_destinations = shape->n_sources;
    } else if (topology == abi->dist_graph) {
        abi->dist_graph_neighbors_count(handle, &shape->n_sources, &shape->n_destinations,
                                        &(int){0});
    }
}

static void keep(RkWord handle, RkCommShape shape)
{
    rk_comm_remove(handle);
    RkCommShape *kept = rk_stream_allocate(1, sizeof *kept);
    if (kept) {
        *kept = shape;
        rk_table_set(&shapes, handle, kept);
    }
    if (handle == rk_mpi.abi.comm_world) {
        world = shape;
    }
}

static bool is_count(int count)
{
    return count >= 0 && count <= MAX_PEERS;
}

static bool is_possible(const RkCommShape *shape)
{
    return is_count(shape->rank) && is_count(shape->size) && shape->rank < shape->size &&
           is_count(shape->remote_size) && is_count(shape->n_dimensions) &&
           is_count(shape->n_sources) && is_count(shape->n_destinations);
}

void rk_comm_add(RkWord handle)
{
    if (handle == rk_mpi.abi.comm_null || !handle) {
        return;
    }
    RkCommShape shape = {0};
    if (!rk_is_replaying()) {
        ask_for_shape(handle, &shape);
    }
    rk_stream_bytes(&shape, sizeof shape);
    rk_stream_require(is_possible(&shape));
    keep(handle, shape);
}

void rk_comm_add_like(RkWord handle, RkWord model)
{
    const RkCommShape *shape = rk_comm_find(model);
    if (shape) {
        keep(handle, *shape);
    }
}

void rk_comm_remove(RkWord handle)
{
    free(rk_table_get(&shapes, handle));
    rk_table_set(&shapes, handle, NULL);
}
