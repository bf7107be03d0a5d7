#include "front_end/compare/distributed_array.h"

#include "common/base/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Flat local arrays do not show how a remainder is shared out among the ranks, so these are tried.
typedef enum {
    FIRST_RANKS_GET_ONE_MORE,
    LAST_RANKS_GET_LESS,
    LAST_RANK_GETS_ALL,
    IN_PROPORTION,
    N_SHARINGS,
} Sharing;

enum {
    MAX_READ_BYTES = 4 << 20,
};

static int64_t coordinate(const RkDistributedArrayAxis *axis, size_t owner)
{
    return (int64_t)owner / axis->rank_step % axis->layout.n_ranks;
}

// Returns how many of the indices below @end the ranks at @place have.
static int64_t count_below(const RkDistributedArrayAxis *axis, int64_t place, int64_t end)
{
    if (axis->starts) {
        return CLAMP(end, axis->starts[place], axis->starts[place + 1]) - axis->starts[place];
    }
    int64_t block = axis->layout.block, round = block * axis->layout.n_ranks;
    return end / round * block + CLAMP(end % round - place * block, 0, block);
}

static int64_t to_whole(const RkDistributedArrayAxis *axis, int64_t place, int64_t own)
{
    int64_t block = axis->layout.block;
    return axis->starts ? axis->starts[place] + own
                        : (own / block * axis->layout.n_ranks + place) * block + own % block;
}

static int64_t extent(const RkDistributedArrayAxis *axis, size_t owner)
{
    return count_below(axis, coordinate(axis, owner), axis->layout.length) +
           2 * axis->layout.ghosts;
}

// Gives the axes without a number of ranks one, as evenly as possible. As in MPI_Dims_create, the
// first of them get the most.
static void fill_grid(RkDistributedArray *distributed)
{
    int64_t left = (int64_t)distributed->n_ranks, n_open = 0;
    for (size_t i = 0; i < distributed->n_axes; i++) {
        left = MAX(left / MAX(distributed->axes[i].layout.n_ranks, 1), 1);
        n_open += distributed->axes[i].layout.n_ranks == 0;
    }
    for (size_t i = 0; i < distributed->n_axes; i++) {
        int64_t *count = &distributed->axes[i].layout.n_ranks;
        if (*count == 0) {
            do {
                ++*count;
            } while (left % *count != 0 || pow((double)*count, (double)n_open) < (double)left);
            left /= *count;
            n_open--;
        }
    }
}

static bool arrange_ranks(RkDistributedArray *distributed, GError **error)
{
    int64_t step = 1;
    fill_grid(distributed);
    // As in MPI_Cart_create, the last axis varies fastest.
    for (int64_t order = 1; order <= 10; order++) {
        for (size_t i = distributed->n_axes; i-- > 0;) {
            RkDistributedArrayAxis *axis = &distributed->axes[i];
            if ((axis->layout.order ? axis->layout.order : 10) == order) {
                axis->rank_step = step;
                step = MIN(step * MIN(axis->layout.n_ranks, RK_MAX_RANKS), RK_MAX_RANKS);
            }
        }
    }
    return step == (int64_t)distributed->n_ranks ||
           rk_fail(error, RK_ERROR_USAGE,
                   "the layout is for %" PRId64 " ranks, but the run has %zu", step,
                   distributed->n_ranks);
}

static int64_t share(int64_t length, int64_t n_ranks, int64_t place, Sharing sharing)
{
    return sharing == FIRST_RANKS_GET_ONE_MORE
               ? length / n_ranks * place + MIN(place, length % n_ranks)
           : sharing == LAST_RANKS_GET_LESS ? MIN((length + n_ranks - 1) / n_ranks * place, length)
           : sharing == LAST_RANK_GETS_ALL
               ? length / n_ranks * place
               : length / n_ranks * place + length % n_ranks * place / n_ranks;
}

static void divide(RkDistributedArray *distributed, size_t index, Sharing sharing)
{
    RkDistributedArrayAxis *axis = &distributed->axes[index];
    int64_t n_ranks = axis->layout.n_ranks, sum = 0;
    bool has_own_axes = rk_shape_n_axes(distributed->model) == distributed->n_axes;
    if (!axis->starts && !axis->layout.block) {
        axis->starts = g_new0(int64_t, n_ranks + 1);
    }
    for (int64_t place = 0; place < n_ranks; place++) {
        const RkShape *shape = distributed->rank_values[place * axis->rank_step].shape;
        if (axis->starts) {
            axis->starts[place] =
                has_own_axes ? sum : share(axis->layout.length, n_ranks, place, sharing);
        }
        if (has_own_axes && index < rk_shape_n_axes(shape)) {
            sum += MAX(rk_shape_axis(shape, index)->count - 2 * axis->layout.ghosts, 0);
        }
    }
    axis->layout.length = axis->layout.length ? axis->layout.length : sum;
    if (axis->starts) {
        axis->starts[n_ranks] = MAX(axis->layout.length, axis->starts[n_ranks - 1]);
    }
}

// Returns the first local array that is not as the layout has it, or NULL.
static const RkRankValue *find_misfit(const RkDistributedArray *distributed, int64_t *wanted)
{
    for (size_t owner = 0; owner < distributed->n_ranks; owner++) {
        const RkShape *shape = distributed->rank_values[owner].shape;
        bool fits = true;
        *wanted = 1;
        for (size_t i = 0; i < distributed->n_axes; i++) {
            int64_t own = extent(&distributed->axes[i], owner);
            *wanted = __builtin_mul_overflow(*wanted, own, wanted) ? INT64_MAX : *wanted;
            fits &= rk_shape_n_axes(shape) != distributed->n_axes ||
                    rk_shape_axis(shape, i)->count == own;
        }
        fits &= rk_shape_n_axes(shape) <= 1 || rk_shape_n_axes(shape) == distributed->n_axes;
        if (*wanted != rk_shape_count(shape) || (!fits && *wanted > 0)) {
            return &distributed->rank_values[owner];
        }
    }
    return NULL;
}

bool rk_distributed_array_init(RkDistributedArray *distributed, const RkRankValue *rank_values,
                               size_t n_ranks, RkLayout layout, bool is_fortran, GError **error)
{
    *distributed = (RkDistributedArray){rank_values, n_ranks, layout.n_axes,
                                        .model = rank_values->shape, .is_fortran = is_fortran};
    for (size_t i = 0; i < n_ranks && rk_shape_count(distributed->model) == 0; i++) {
        distributed->model = rank_values[i].shape;
    }
    for (size_t i = 0; i < layout.n_axes; i++) {
        distributed->axes[i].layout = layout.axes[i];
    }
    if (!arrange_ranks(distributed, error)) {
        return false;
    }
    const RkRankValue *misfit = NULL;
    int64_t wanted = 0;
    for (Sharing sharing = N_SHARINGS; sharing-- > 0;) {
        for (size_t i = 0; i < distributed->n_axes; i++) {
            divide(distributed, i, sharing);
        }
        if (!(misfit = find_misfit(distributed, &wanted))) {
            return true;
        }
    }
    g_autofree char *type = rk_shape_format_type(misfit->shape);
    return rk_fail(
        error, RK_ERROR_USAGE,
        "rank %u has %s, where the layout gives it %" PRId64 " elements in %zu dimension%s",
        misfit->rank, type, wanted, distributed->n_axes, distributed->n_axes == 1 ? "" : "s");
}

void rk_distributed_array_clear(RkDistributedArray *distributed)
{
    for (size_t i = 0; i < distributed->n_axes; i++) {
        g_clear_pointer(&distributed->axes[i].starts, g_free);
    }
}

const RkRankValue *rk_distributed_array_find_owner(const RkDistributedArray *distributed,
                                                   const int64_t *index)
{
    const RkRankValue *rank_value = distributed->rank_values;
    for (size_t i = 0; i < distributed->n_axes; i++) {
        const RkDistributedArrayAxis *axis = &distributed->axes[i];
        int64_t low = 0, high = axis->layout.n_ranks;
        while (axis->starts && high - low > 1) {
            int64_t middle = (low + high) / 2;
            *(axis->starts[middle] <= index[i] ? &low : &high) = middle;
        }
        rank_value += axis->rank_step * (axis->starts ? low : index[i] / axis->layout.block % high);
    }
    return rank_value;
}

bool rk_index_advance(int64_t *index, const int64_t *counts, size_t n_axes, size_t skipped)
{
    for (size_t i = n_axes; i-- > 0;) {
        if (i != skipped && ++index[i] < counts[i]) {
            return true;
        }
        index[i] = i == skipped ? index[i] : 0;
    }
    return false;
}

// What one local array has of a tile: a box, in the local array's own indices.
typedef struct {
    size_t owner; // The position of that rank among all.
    size_t inner; // The axis with the smallest stride.
    int64_t first[RK_MAX_DIMENSIONS], count[RK_MAX_DIMENSIONS], stride[RK_MAX_DIMENSIONS];
    uint64_t address; // Of its first element.
    uint64_t end;     // Of its highest.
} Box;

static bool find_box(const RkDistributedArray *distributed, const RkTile *tile, Box *box)
{
    const RkShape *shape = distributed->rank_values[box->owner].shape;
    int64_t flat = rk_shape_n_axes(shape) == 1 ? rk_shape_axis(shape, 0)->stride
                                               : shape->element_bytes,
            reach = shape->element_bytes;
    box->address = shape->address;
    box->inner = distributed->is_fortran ? 0 : distributed->n_axes - 1;
    for (size_t n = 0; n < distributed->n_axes; n++) {
        size_t i = distributed->is_fortran ? n : distributed->n_axes - 1 - n;
        const RkDistributedArrayAxis *axis = &distributed->axes[i];
        int64_t place = coordinate(axis, box->owner);
        box->first[i] = count_below(axis, place, tile->first[i]);
        box->count[i] = count_below(axis, place, tile->first[i] + tile->count[i]) - box->first[i];
        if (box->count[i] == 0) {
            return false;
        }
        box->stride[i] =
            rk_shape_n_axes(shape) == distributed->n_axes ? rk_shape_axis(shape, i)->stride : flat;
        flat *= extent(axis, box->owner);
        box->address += (box->first[i] + axis->layout.ghosts) * box->stride[i];
        reach += MAX(box->stride[i], 0) * (box->count[i] - 1);
    }
    // A transposed tensor is read along its memory too.
    for (size_t i = 0; i < distributed->n_axes; i++) {
        if (box->count[i] > 1 && box->stride[i] > 0 && box->stride[i] < box->stride[box->inner]) {
            box->inner = i;
        }
    }
    box->end = box->address + reach;
    return true;
}

// A rank's memory that has been read.
typedef struct {
    const RkRankValue *rank_value;
    const RkRankReader *reader;
    uint64_t start, end;
    GByteArray *bytes;
} Window;

// Returns the @size bytes at @address. If they are not in @window, it reads on up to the
// address @ahead, so that later bytes need no read of their own.
static const char *read_through_window(Window *window, uint64_t address, size_t size,
                                       uint64_t ahead, GError **error)
{
    const RkShape *shape = window->rank_value->shape;
    if (shape->is_literal) {
        return (const char *)&shape->address;
    }
    if (address < window->start || address + size > window->end) {
        window->start = address;
        window->end = MAX(address + size, MIN(ahead, address + MAX_READ_BYTES));
        g_byte_array_set_size(window->bytes, window->end - address);
        if (!window->reader->read(window->rank_value, address, window->bytes->data,
                                  window->bytes->len, window->reader->data, error)) {
            return NULL;
        }
    }
    return (const char *)window->bytes->data + (address - window->start);
}

static bool gather_box(const RkDistributedArray *distributed, const RkTile *tile, const Box *box,
                       Window *window, char *buffer, GError **error)
{
    size_t bytes = distributed->model->element_bytes, inner = box->inner;
    const RkDistributedArrayAxis *row = &distributed->axes[inner];
    int64_t index[RK_MAX_DIMENSIONS] = {0}, row_place = coordinate(row, box->owner), gap = 0;
    for (size_t i = 0; i < distributed->n_axes; i++) {
        gap = box->count[i] > 1 && i != inner && (!gap || box->stride[i] < gap) ? box->stride[i]
                                                                                : gap;
    }
    int64_t row_bytes = box->count[inner] * box->stride[inner];
    bool reads_on = gap - row_bytes <= (int64_t)window->reader->gap_bytes;
    bool is_dense = row->starts && box->stride[inner] == (int64_t)bytes && tile->step[inner] == 1;
    do {
        uint64_t address = box->address;
        int64_t target = 0;
        for (size_t i = 0; i < distributed->n_axes; i++) {
            const RkDistributedArrayAxis *axis = &distributed->axes[i];
            address += index[i] * box->stride[i];
            target +=
                i == inner
                    ? 0
                    : (to_whole(axis, coordinate(axis, box->owner), box->first[i] + index[i]) -
                       tile->first[i]) *
                          tile->step[i];
        }
        uint64_t ahead = reads_on ? box->end : MIN(box->end, address + row_bytes);
        int64_t run = is_dense ? box->count[inner] : 1;
        for (int64_t i = 0; i < box->count[inner]; i += run) {
            const char *from = read_through_window(window, address + i * box->stride[inner],
                                                   run * bytes, ahead, error);
            int64_t along = to_whole(row, row_place, box->first[inner] + i) - tile->first[inner];
            if (!from) {
                return false;
            }
            memcpy(buffer + (target + along * tile->step[inner]) * bytes, from, run * bytes);
        }
    } while (rk_index_advance(index, box->count, distributed->n_axes, inner));
    return true;
}

bool rk_distributed_array_gather(const RkDistributedArray *distributed, const RkTile *tile,
                                 const RkRankReader *reader, char *buffer, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (size_t owner = 0; owner < distributed->n_ranks; owner++) {
        Box box = {owner};
        Window window = {&distributed->rank_values[owner], reader, .bytes = bytes};
        if (find_box(distributed, tile, &box) &&
            !gather_box(distributed, tile, &box, &window, buffer, error)) {
            return false;
        }
    }
    return true;
}
