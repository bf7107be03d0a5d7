#include "rank/replay/mpi/datatypes.h"

#include "rank/replay/mpi/stream.h"

#include <sys/param.h>

// Returns @otherwise if the function has no such parameter.
static int64_t number(const RkReplayCall *call, const char *name, int64_t otherwise)
{
    int position = rk_call_find(call, name);
    return position ? (int64_t)call->args[position] : otherwise;
}

static int64_t element(const RkReplayCall *call, const char *name, char kind, size_t index)
{
    return rk_call_load(call, kind, call->args[rk_call_find(call, name)], index);
}

static RkLayout *find_old(const RkReplayCall *call)
{
    int position = rk_call_find(call, "oldtype");
    return position ? rk_layout_find(rk_call_handle_at(call, position)) : NULL;
}

static void keep_addresses(RkLayout *layout, const void *addresses, size_t n)
{
    if (layout && (layout->addresses = rk_stream_allocate(n, sizeof(int64_t)))) {
        memcpy(layout->addresses, addresses, n * sizeof(int64_t));
        layout->n_addresses = n;
        layout->has_own_addresses = true;
    }
}

static void set_bounds(RkLayout *layout, int64_t lb, int64_t extent)
{
    if (layout) {
        layout->lb = lb;
        layout->extent = extent;
        layout->is_dense &= extent == layout->size;
    }
}

// MPI pads a struct, and keeps the bounds of a resized member. The log has only how far its bounds
// are from those of the parts, since the bounds themselves may be addresses.
static void add(const RkReplayCall *call, RkLayout *layout)
{
    RkWord handle = rk_call_handle_at(call, call->function->base.n_parameters);
    if (layout) {
        int64_t lb = 0, extent = 0;
        if (!rk_is_replaying()) {
            rk_mpi.type_get_extent(handle, &lb, &extent);
        }
        lb = layout->lb + rk_stream_number(lb - layout->lb);
        extent = layout->extent + rk_stream_number(extent - layout->extent);
        set_bounds(layout, lb, extent);
        layout->source = rk_layout_hold(find_old(call));
    }
    rk_layout_set(handle, layout);
}

// Also for a contiguous datatype and a duplicate, which are vectors of one item a block.
void rk_datatypes_make_vector(RkReplayCall *call)
{
    RkLayout *old = find_old(call);
    if (!old) {
        add(call, NULL);
        return;
    }
    bool is_in_bytes = strstr(call->function->name, "hvector");
    int position = rk_call_find(call, "stride");
    bool is_wide = position && (is_in_bytes || call->function->row.large);
    int64_t stride = is_wide && !call->function->is_fortran ? (int64_t)call->passed[position]
                                                            : number(call, "stride", 1);
    RkLayout *layout = rk_layout_new_of(
        (RkLayoutPart){0, number(call, "count", 1), is_in_bytes ? stride : stride * old->extent,
                       number(call, "blocklength", 1), rk_layout_hold(old)});
    if (is_in_bytes) {
        keep_addresses(layout, &stride, 1);
    }
    add(call, layout);
}

// Also for a struct.
void rk_datatypes_make_indexed(RkReplayCall *call)
{
    RkLayout *old = find_old(call);
    int types = rk_call_find(call, "types"), lengths = rk_call_find(call, "blocklengths");
    RkWord displacements = call->args[rk_call_find(call, "displacements")];
    bool is_in_bytes = types || strstr(call->function->name, "hindexed");
    int64_t count = number(call, "count", 0), length = number(call, "blocklength", 0);
    RkLayout *layout = old || types ? rk_layout_new(count) : NULL;
    for (int64_t i = 0; layout && i < count; i++) {
        int64_t offset = is_in_bytes ? rk_call_load(call, 'l', displacements, i)
                                     : rk_call_load(call, 'n', displacements, i) * old->extent;
        RkLayout *member =
            types ? rk_layout_find(rk_call_c_handle(call, 't', rk_call_element(call, types, i)))
                  : old;
        layout->parts[i] =
            (RkLayoutPart){offset, 1, 0, lengths ? rk_call_element(call, lengths, i) : length,
                           rk_layout_hold(member)};
    }
    layout = rk_layout_finish(layout);
    if (is_in_bytes) {
        keep_addresses(layout, (const void *)displacements, count);
    }
    add(call, layout);
}

void rk_datatypes_make_resized(RkReplayCall *call)
{
    int64_t bounds[] = {number(call, "lb", 0), number(call, "extent", 0)};
    RkLayout *layout = rk_layout_new_of((RkLayoutPart){0, 1, 0, 1, rk_layout_hold(find_old(call))});
    set_bounds(layout, bounds[0], bounds[1]);
    keep_addresses(layout, bounds, 2);
    add(call, layout);
}

// Builds an array's layout from the dimension that varies fastest. @select takes over the layout of
// one item of a dimension, and returns that of the items which belong to the datatype.
static void make_array(RkReplayCall *call, const char *sizes,
                       RkLayout *(*select)(const RkReplayCall *call, int dimension, RkLayout *item))
{
    int n_dimensions = (int)number(call, "ndims", 0);
    bool is_last_fastest = number(call, "order", 0) == rk_mpi_extras.order_c;
    RkLayout *layout = rk_layout_new_of((RkLayoutPart){0, 1, 0, 1, rk_layout_hold(find_old(call))});
    set_bounds(layout, 0, layout ? layout->parts[0].member->extent : 0);
    for (int i = 0; layout && i < n_dimensions; i++) {
        int dimension = is_last_fastest ? n_dimensions - 1 - i : i;
        int64_t extent = layout->extent * element(call, sizes, 'n', dimension);
        layout = select(call, dimension, layout);
        set_bounds(layout, 0, extent);
    }
    add(call, layout);
}

static RkLayout *select_range(const RkReplayCall *call, int dimension, RkLayout *item)
{
    return rk_layout_new_of((RkLayoutPart){element(call, "starts", 'n', dimension) * item->extent,
                                           1, 0, element(call, "subsizes", 'n', dimension), item});
}

void rk_datatypes_make_subarray(RkReplayCall *call)
{
    make_array(call, "sizes", select_range);
}

// Every distribution is a cyclic one, with some size of block. The grid is in C's order.
static RkLayout *select_blocks(const RkReplayCall *call, int dimension, RkLayout *item)
{
    int64_t place = number(call, "rank", 0);
    for (int i = (int)number(call, "ndims", 0) - 1; i > dimension; i--) {
        place /= element(call, "psizes", 'i', i);
    }
    int64_t n_places = element(call, "psizes", 'i', dimension);
    int64_t size = element(call, "gsizes", 'n', dimension);
    int64_t distribution = element(call, "distribs", 'i', dimension);
    int64_t block = element(call, "dargs", 'i', dimension);
    if (distribution == rk_mpi_extras.distribute_none) {
        block = size;
    } else if (block == rk_mpi_extras.default_darg) {
        block = distribution == rk_mpi_extras.distribute_block ? howmany(size, n_places) : 1;
    }
    int64_t first = place % n_places * block, cycle = MAX(n_places * block, 1);
    int64_t n_whole = size - first >= block ? (size - first - block) / cycle + 1 : 0;
    int64_t last = first + n_whole * cycle;
    RkLayout *layout = rk_layout_new(2);
    if (layout) {
        layout->parts[0] =
            (RkLayoutPart){first * item->extent, n_whole, cycle * item->extent, block, item};
        layout->parts[1] =
            (RkLayoutPart){last * item->extent, 1, 0, size - last, rk_layout_hold(item)};
    }
    return rk_layout_finish(layout);
}

// Tests whether any dimension but the one that varies fastest is distributed cyclically.
static bool has_outer_cycle(const RkReplayCall *call)
{
    int n_dimensions = (int)number(call, "ndims", 0);
    int fastest = number(call, "order", 0) == rk_mpi_extras.order_c ? n_dimensions - 1 : 0;
    for (int i = 0; i < n_dimensions; i++) {
        int64_t distribution = element(call, "distribs", 'i', i);
        if (i != fastest && distribution != rk_mpi_extras.distribute_none &&
            distribution != rk_mpi_extras.distribute_block) {
            return true;
        }
    }
    return false;
}

// Intel MPI 2021.17 may pack the rows of such a cycle too tightly. A replay would put their data
// where the standard has them, and so differ from the recorded rank. Only Intel's has impi_malloc.
static bool may_be_misplaced(const RkReplayCall *call)
{
    return has_outer_cycle(call) && rk_abi_find_next("impi_malloc", NULL);
}

void rk_datatypes_make_darray(RkReplayCall *call)
{
    make_array(call, "gsizes", select_blocks);
    if (!rk_is_replaying() && may_be_misplaced(call)) {
        rk_stream_give_up(RK_LIMIT_BUFFER);
    }
}

void rk_datatypes_make_basic(RkReplayCall *call)
{
    RkWord handle = rk_call_handle_at(call, call->function->base.n_parameters);
    if (handle != rk_mpi.abi.datatype_null) {
        rk_layout_add_basic(handle);
    }
}

// The handles of a view's datatypes may be those of datatypes that were freed.
void rk_datatypes_forget_view(RkReplayCall *call)
{
    rk_layout_set(rk_call_handle_at(call, rk_call_find(call, "etype")), NULL);
    rk_layout_set(rk_call_handle_at(call, rk_call_find(call, "filetype")), NULL);
}

void rk_datatypes_note_contents(RkReplayCall *call)
{
    const RkLayout *layout = rk_layout_find(rk_call_handle_at(call, 1));
    if (!layout) {
        rk_stream_give_up(RK_LIMIT_BUFFER);
        return;
    }
    int types = rk_call_find(call, "datatypes");
    int64_t n_types = layout->source ? 1 : (int64_t)layout->n_parts;
    for (int64_t i = 0; i < MIN(n_types, number(call, "max_datatypes", 0)); i++) {
        rk_layout_set(rk_call_c_handle(call, 't', rk_call_element(call, types, i)),
                      rk_layout_hold(layout->source ? layout->source : layout->parts[i].member));
    }
    if (rk_is_replaying() && layout->n_addresses &&
        number(call, "max_addresses", 0) >= (int64_t)layout->n_addresses) {
        memcpy((void *)call->args[rk_call_find(call, "addresses")], layout->addresses,
               layout->n_addresses * sizeof(int64_t));
    }
}

void rk_datatypes_correct_bounds(RkReplayCall *call)
{
    const RkLayout *layout = rk_layout_find(rk_call_handle_at(call, 1));
    if (!layout || !layout->has_own_addresses || !layout->size || !rk_is_replaying()) {
        return;
    }
    const struct {
        const char *name;
        int64_t value;
    } bounds[] = {{"lb", layout->lb},
                  {"ub", layout->lb + layout->extent},
                  {"extent", layout->extent},
                  {"true_lb", layout->low},
                  {"true_extent", layout->high - layout->low}};
    for (size_t i = 0; i < sizeof bounds / sizeof *bounds; i++) {
        int position = rk_call_find(call, bounds[i].name);
        if (position) {
            *(int64_t *)call->args[position] = bounds[i].value;
        }
    }
}
