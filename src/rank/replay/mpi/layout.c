#include "rank/replay/mpi/layout.h"

#include "rank/mpi_check/table.h"
#include "rank/replay/mpi/handles.h"
#include "rank/replay/mpi/stream.h"

#include <float.h>
#include <sys/param.h>

enum {
    MAX_NAME_BYTES = 256,
    MAX_BASIC_BYTES = 64,
    X87_BYTES = 10,
};

/** What the log says of a basic datatype. */
typedef enum {
    TRAIT_LONG_DOUBLE = 1,
    TRAIT_MAY_HOLD_ADDRESSES = 2,
    TRAIT_MAY_BE_TEXT = 4,
} Trait;

// A freed datatype stays until its handle is used again, since a pending reduction may name it.
static RkTable layouts;

RkLayout *rk_layout_new(size_t n_parts)
{
    RkLayout *layout = rk_stream_allocate(1, sizeof *layout + n_parts * sizeof *layout->parts);
    if (layout) {
        layout->n_parts = n_parts;
    }
    return rk_layout_hold(layout);
}

RkLayout *rk_layout_hold(RkLayout *layout)
{
    if (layout) {
        layout->n_users++;
    }
    return layout;
}

void rk_layout_release(RkLayout *layout)
{
    if (layout && --layout->n_users == 0) {
        for (size_t i = 0; i < layout->n_parts; i++) {
            rk_layout_release(layout->parts[i].member);
        }
        rk_layout_release(layout->source);
        free(layout->addresses);
        free(layout);
    }
}

static void add_part(RkLayout *layout, const RkLayoutPart *part)
{
    const RkLayout *member = part->member;
    int64_t across = (part->n_blocks - 1) * part->stride;
    int64_t along = (part->length - 1) * member->extent;
    int64_t first = part->offset + MIN(across, 0) + MIN(along, 0);
    int64_t last = part->offset + MAX(across, 0) + MAX(along, 0);
    int64_t low = first + member->low, high = last + member->high;
    int64_t lb = first + member->lb, ub = last + member->lb + member->extent;
    layout->is_dense &= member->is_dense && (!layout->size || low == layout->high) &&
                        (part->n_blocks == 1 || part->stride == part->length * member->size);
    if (layout->size) {
        low = MIN(low, layout->low);
        high = MAX(high, layout->high);
        ub = MAX(ub, layout->lb + layout->extent);
        lb = MIN(lb, layout->lb);
    }
    layout->low = low;
    layout->high = high;
    layout->lb = lb;
    layout->extent = ub - lb;
    layout->size += part->n_blocks * part->length * member->size;
    layout->has_padding |= member->has_padding;
    layout->may_hold_addresses &= member->may_hold_addresses;
    layout->has_own_addresses |= member->has_own_addresses;
}

RkLayout *rk_layout_finish(RkLayout *layout)
{
    if (!layout) {
        return NULL;
    }
    layout->is_dense = layout->may_hold_addresses = true;
    for (const RkLayoutPart *part = layout->parts; part < layout->parts + layout->n_parts; part++) {
        if (part->n_blocks <= 0 || part->length <= 0) {
            continue;
        }
        if (!part->member) {
            rk_layout_release(layout);
            return NULL;
        }
        if (part->member->size) {
            add_part(layout, part);
        }
    }
    layout->is_dense &= layout->extent == layout->size;
    return layout;
}

RkLayout *rk_layout_new_of(RkLayoutPart part)
{
    RkLayout *layout = rk_layout_new(1);
    if (layout) {
        layout->parts[0] = part;
    }
    return rk_layout_finish(layout);
}

void rk_layout_set(RkWord handle, RkLayout *layout)
{
    RkLayout *old = rk_table_get(&layouts, handle);
    if (!rk_table_set(&layouts, handle, layout)) {
        rk_stream_give_up(RK_LIMIT_CALL);
    }
    rk_layout_release(old);
}

static RkLayout *new_number(int64_t size, unsigned traits)
{
    RkLayout *layout = rk_layout_new(0);
    if (layout) {
        layout->size = layout->extent = layout->high = size;
        layout->is_dense = true;
        layout->has_padding = traits & TRAIT_LONG_DOUBLE;
        layout->may_be_text = traits & TRAIT_MAY_BE_TEXT;
        layout->may_hold_addresses = traits & TRAIT_MAY_HOLD_ADDRESSES;
    }
    return layout;
}

// The datatypes for MPI_MINLOC end in an int, and are the only basic ones with gaps.
static RkLayout *new_pair(int64_t size, int64_t extent, int64_t true_extent, unsigned traits)
{
    const int64_t second = sizeof(int);
    RkLayout *layout = rk_layout_new(2);
    if (layout) {
        layout->parts[0] = (RkLayoutPart){0, 1, 0, 1, new_number(size - second, traits)};
        layout->parts[1] = (RkLayoutPart){true_extent - second, 1, 0, 1, new_number(second, 0)};
    }
    if ((layout = rk_layout_finish(layout))) {
        layout->extent = extent;
        layout->is_dense = false;
    }
    return layout;
}

static unsigned ask_for_traits(RkWord handle, int64_t size, int64_t extent)
{
    char name[MAX_NAME_BYTES] = "";
    rk_mpi.abi.type_get_name(handle, name, &(int){0});
    bool is_wide_integer = extent == sizeof(RkWord) && size == extent &&
                           (strstr(name, "AINT") || strstr(name, "_LONG") ||
                            strstr(name, "INT64") || strstr(name, "INTEGER8"));
    return (LDBL_MANT_DIG == 64 && strstr(name, "LONG_DOUBLE") ? TRAIT_LONG_DOUBLE : 0) |
           (strcmp(name, "MPI_CHAR") == 0 ? TRAIT_MAY_BE_TEXT : 0) |
           (size == 1 || is_wide_integer ? TRAIT_MAY_HOLD_ADDRESSES : 0);
}

// Tests @size against what is known of the datatype @handle without MPI. That of a Fortran type
// depends on how Open MPI was built, and a type that MPI lacks has none.
static bool may_have_size(RkWord handle, int64_t size)
{
    static const struct {
        const char *name;
        int64_t size;
    } known[] = {{"ompi_mpi_byte", 1},
                 {"ompi_mpi_char", 1},
                 {"ompi_mpi_packed", 1},
                 {"ompi_mpi_short", sizeof(short)},
                 {"ompi_mpi_int", sizeof(int)},
                 {"ompi_mpi_unsigned", sizeof(unsigned)},
                 {"ompi_mpi_long", sizeof(long)},
                 {"ompi_mpi_float", sizeof(float)},
                 {"ompi_mpi_double", sizeof(double)},
                 {"ompi_mpi_long_double", sizeof(long double)}};
    if (rk_mpi.abi.kind == RK_ABI_MPICH && handle >> 16 == 0x4c00 && size) {
        return size == (int64_t)(handle >> 8 & 0xff);
    }
    const char *name = rk_handle_find_name(handle);
    for (size_t i = 0; name && i < sizeof known / sizeof *known; i++) {
        if (strcmp(name, known[i].name) == 0) {
            return size == known[i].size;
        }
    }
    return size >= 0 && size <= MAX_BASIC_BYTES;
}

RkLayout *rk_layout_add_basic(RkWord handle)
{
    int64_t size = 0, extent = 0, true_extent = 0, traits = 0;
    if (!rk_is_replaying()) {
        rk_mpi.abi.type_size_x(handle, &size);
        rk_mpi.type_get_extent(handle, &(int64_t){0}, &extent);
        rk_mpi.type_get_true_extent(handle, &(int64_t){0}, &true_extent);
        traits = ask_for_traits(handle, size, extent);
    }
    size = rk_stream_number(size);
    extent = rk_stream_number(extent);
    true_extent = rk_stream_number(true_extent);
    traits = rk_stream_number(traits);
    rk_stream_require(may_have_size(handle, size));
    bool is_pair = size != extent && size > (int64_t)sizeof(int);
    rk_stream_require(!is_pair ||
                      (size <= true_extent && true_extent <= extent && extent <= 2 * size));
    rk_stream_require(!(traits & TRAIT_LONG_DOUBLE) ||
                      (size - is_pair * sizeof(int)) % sizeof(long double) == 0);
    RkLayout *layout =
        is_pair ? new_pair(size, extent, true_extent, traits) : new_number(size, traits);
    rk_layout_set(handle, layout);
    return layout;
}

// MPI is asked only about a handle that is sure to be valid, since it would end the job otherwise.
RkLayout *rk_layout_find(RkWord handle)
{
    RkLayout *layout = rk_table_get(&layouts, handle);
    if (!layout && rk_mpi_is_running() && rk_abi_is_predefined_datatype(&rk_mpi.abi, handle)) {
        layout = rk_layout_add_basic(handle);
    }
    return layout;
}

static void visit(RkWalk *walk, RkWord address, int64_t size)
{
    size = MIN(size, walk->n_left);
    walk->n_left -= size;
    walk->visit(walk, address, size);
}

void rk_layout_walk(const RkLayout *layout, RkWord address, int64_t count, RkWalk *walk)
{
    if (count <= 0 || layout->size == 0) {
        return;
    }
    if (layout->is_dense && !(layout->has_padding && walk->skips_padding)) {
        visit(walk, address + layout->low, count * layout->size);
        return;
    }
    for (int64_t at = 0; !layout->n_parts && at < count * layout->size; at += sizeof(long double)) {
        visit(walk, address + at, X87_BYTES);
    }
    const RkLayoutPart *end = layout->parts + layout->n_parts;
    for (int64_t i = 0; i < count && walk->n_left > 0; i++, address += layout->extent) {
        for (const RkLayoutPart *part = layout->parts; part < end; part++) {
            for (int64_t block = 0; block < part->n_blocks && walk->n_left > 0; block++) {
                rk_layout_walk(part->member, address + part->offset + block * part->stride,
                               part->length, walk);
            }
        }
    }
}

static bool is_within_reach(int64_t count, int64_t n_bytes)
{
    const int64_t reach = INT64_C(1) << 58;
    int64_t total;
    return !__builtin_mul_overflow(count, n_bytes, &total) && total > -reach && total < reach;
}

bool rk_layout_fits(const RkLayout *layout, int64_t count)
{
    return is_within_reach(count, layout->size) && is_within_reach(count - 1, layout->extent) &&
           is_within_reach(1, layout->low) && is_within_reach(1, layout->high);
}

void rk_layout_find_span(const RkLayout *layout, int64_t count, int64_t *low, int64_t *high)
{
    int64_t last = (int64_t)((uint64_t)(count - 1) * layout->extent);
    *low = layout->low + MIN(last, 0);
    *high = layout->high + MAX(last, 0);
}
