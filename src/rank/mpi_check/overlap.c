#include "rank/mpi_check/overlap.h"

#include "rank/mpi_check/datatypes.h"

enum {
    MAX_STEPS = 1 << 16,
    N_ANSWERS = 1 << 12,
};

bool rk_buffer_is_dense(const RkBuffer *buffer)
{
    const RkType *type = buffer->type;
    return type->n_blocks == 1 &&
           (buffer->count == 1 || type->extent == type->span.high - type->span.low);
}

static bool item_touches(const RkType *type, RkSpan span)
{
    size_t low = 0, high = type->n_blocks;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (type->blocks[middle].high <= span.low) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < type->n_blocks && type->blocks[low].low < span.high;
}

// @span is from the buffer's address.
static bool touches(const RkBuffer *buffer, RkSpan span, int *n_steps)
{
    const RkType *type = buffer->type;
    int64_t first = type->extent > 0 ? (span.low - type->span.high) / type->extent : 0;
    for (int64_t i = first > 0 ? first : 0; i < buffer->count && ++*n_steps < MAX_STEPS; i++) {
        RkSpan moved = {span.low - i * type->extent, span.high - i * type->extent};
        if (item_touches(type, moved)) {
            return true;
        }
        if (type->extent >= 0 && moved.high <= type->span.low) {
            break;
        }
    }
    return false;
}

static bool share_a_block(const RkBuffer *a, const RkBuffer *b, int64_t distance)
{
    int n_steps = 0;
    for (int64_t item = 0; item < a->count && n_steps < MAX_STEPS; item++) {
        int64_t shift = item * a->type->extent - distance;
        for (size_t i = 0; i < a->type->n_blocks && ++n_steps < MAX_STEPS; i++) {
            RkSpan block = a->type->blocks[i];
            if (touches(b, (RkSpan){block.low + shift, block.high + shift}, &n_steps)) {
                return true;
            }
        }
    }
    return false;
}

bool rk_buffers_overlap(const RkBuffer *a, const RkBuffer *b)
{
    RkSpan x, y;
    int64_t distance = (int64_t)(b->address - a->address);
    if (!rk_buffer_find_span(a, &x) || !rk_buffer_find_span(b, &y) || x.high - y.low <= distance ||
        x.low - y.high >= distance || !a->type->n_blocks || !b->type->n_blocks) {
        return false;
    }
    if (rk_buffer_is_dense(a) && rk_buffer_is_dense(b)) {
        return true;
    }
    // The faces of one array interleave, and a program exchanges the same ones at each step.
    static uint64_t known_apart[N_ANSWERS];
    uint64_t key = rk_mix(rk_mix(rk_mix(0, a->type->serial), b->type->serial), distance);
    key = rk_mix(rk_mix(key, a->count), b->count);
    if (known_apart[key % N_ANSWERS] == key) {
        return false;
    }
    int n_steps = 0;
    bool overlaps = rk_buffer_is_dense(a)
                        ? touches(b, (RkSpan){x.low - distance, x.high - distance}, &n_steps)
                    : rk_buffer_is_dense(b)
                        ? touches(a, (RkSpan){y.low + distance, y.high + distance}, &n_steps)
                        : share_a_block(a, b, distance);
    known_apart[key % N_ANSWERS] = overlaps ? 0 : key;
    return overlaps;
}

bool rk_buffer_overlaps_itself(const RkBuffer *buffer)
{
    RkType *type = buffer->type;
    return type && buffer->count > 0 &&
           (type->overlaps_itself ||
            rk_buffers_overlap(&(RkBuffer){0, 1, type},
                               &(RkBuffer){type->extent, buffer->count - 1, type}));
}
