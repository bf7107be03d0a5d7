#include "node/arrays/array.h"

#include <string.h>

enum {
    WINDOW_BYTES = 256 << 10, // So much is read at once. It fits the processor's cache.
};

typedef void Convert(const uint8_t *bytes, int64_t stride, size_t count, RkNumber *numbers);

#define DEFINE_CONVERT(name, Type)                                                                 \
    static void name(const uint8_t *bytes, int64_t stride, size_t count, RkNumber *numbers)        \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            Type value;                                                                            \
            memcpy(&value, bytes + (int64_t)i * stride, sizeof value);                             \
            numbers[i] = value;                                                                    \
        }                                                                                          \
    }

DEFINE_CONVERT(from_int8, int8_t)
DEFINE_CONVERT(from_int16, int16_t)
DEFINE_CONVERT(from_int32, int32_t)
DEFINE_CONVERT(from_int64, int64_t)
DEFINE_CONVERT(from_int128, __int128)
DEFINE_CONVERT(from_uint8, uint8_t)
DEFINE_CONVERT(from_uint16, uint16_t)
DEFINE_CONVERT(from_uint32, uint32_t)
DEFINE_CONVERT(from_uint64, uint64_t)
DEFINE_CONVERT(from_float, float)
DEFINE_CONVERT(from_double, double)
DEFINE_CONVERT(from_long_double, long double)
#ifdef __SIZEOF_FLOAT128__
DEFINE_CONVERT(from_quad, __float128)
#else
DEFINE_CONVERT(from_quad, long double)
#endif

static Convert *find_convert(RkNumberType type)
{
    static Convert *const by_kind_and_bytes[][17] = {
        [RK_NUMBER_SIGNED] = {[1] = from_int8,
                              [2] = from_int16,
                              [4] = from_int32,
                              [8] = from_int64,
                              [16] = from_int128},
        [RK_NUMBER_UNSIGNED] =
            {[1] = from_uint8, [2] = from_uint16, [4] = from_uint32, [8] = from_uint64},
        [RK_NUMBER_REAL] = {[4] = from_float, [8] = from_double, [16] = from_long_double},
        [RK_NUMBER_QUAD] = {[16] = from_quad},
    };
    return type.bytes < G_N_ELEMENTS(*by_kind_and_bytes) ? by_kind_and_bytes[type.kind][type.bytes]
                                                         : NULL;
}

bool rk_number_type_is_known(RkNumberType type)
{
    return find_convert(type) != NULL;
}

int64_t rk_array_count(const RkArray *array)
{
    int64_t count = 1;
    for (size_t i = 0; i < array->n_axes; i++) {
        count *= array->axes[i].count;
    }
    return count;
}

struct RkArrayReader {
    RkArray array;
    RkArrayMemory memory;
    uint64_t low, high; // All elements lie between these addresses.

    int64_t position[RK_MAX_DIMENSIONS]; // Of the next element, from 0.
    uint64_t window;                     // Where @bytes are from, or 0.
    uint8_t bytes[WINDOW_BYTES + 2 * sizeof(RkNumber)];
};

// An axis that goes on where the one before it ends makes that longer.
static void merge_axes(RkArray *array)
{
    size_t last = 0;
    for (size_t i = 1; i < array->n_axes; i++) {
        RkAxis *before = &array->axes[last], axis = array->axes[i];
        if (before->count == 1) {
            *before = axis;
        } else if (axis.stride == before->stride * before->count) {
            before->count *= axis.count;
        } else {
            array->axes[++last] = axis;
        }
    }
    array->n_axes = last + 1;
}

RkArrayReader *rk_array_reader_new(const RkArray *array, RkArrayMemory memory)
{
    RkArrayReader *reader = g_malloc(sizeof *reader);
    memset(reader, 0, offsetof(RkArrayReader, bytes));
    reader->array = *array;
    reader->memory = memory;
    reader->low = array->address;
    reader->high = array->address + (array->type.bytes << array->type.is_complex);
    for (size_t i = 0; i < array->n_axes; i++) {
        int64_t reach = array->axes[i].stride * (array->axes[i].count - 1);
        *(reach < 0 ? &reader->low : &reader->high) += reach;
    }
    merge_axes(&reader->array);
    return reader;
}

void rk_array_reader_free(RkArrayReader *reader)
{
    g_free(reader);
}

static uint64_t locate_next(const RkArrayReader *reader)
{
    uint64_t address = reader->array.address;
    for (size_t i = 0; i < reader->array.n_axes; i++) {
        address += reader->position[i] * reader->array.axes[i].stride;
    }
    return address;
}

// Windows overlap, so that each element that begins in one is wholly in it.
static bool move_window(RkArrayReader *reader, uint64_t address, GError **error)
{
    uint64_t window = address - (address - reader->low) % WINDOW_BYTES;
    bool is_there = window && window == reader->window;
    reader->window = window;
    return is_there ||
           reader->memory.read(reader->memory.data, reader->array.space, window, reader->bytes,
                               MIN(sizeof reader->bytes, reader->high - window), error);
}

static void advance(RkArrayReader *reader, int64_t count)
{
    reader->position[0] += count;
    for (size_t i = 0;
         i + 1 < reader->array.n_axes && reader->position[i] == reader->array.axes[i].count; i++) {
        reader->position[i] = 0;
        reader->position[i + 1]++;
    }
}

bool rk_array_reader_fill(RkArrayReader *reader, RkTile *tile, size_t count, GError **error)
{
    RkNumberType type = reader->array.type;
    const RkAxis *axis = reader->array.axes;
    Convert *convert = find_convert(type);
    for (size_t done = 0; done < count;) {
        uint64_t address = locate_next(reader);
        if (!move_window(reader, address, error)) {
            return false;
        }
        int64_t offset = (int64_t)(address - reader->window),
                room = axis->stride > 0 ? WINDOW_BYTES - 1 - offset : offset,
                in_window = room / MAX(ABS(axis->stride), 1) + 1,
                in_axis = axis->count - reader->position[0],
                run = MIN((int64_t)(count - done), MIN(in_window, in_axis));
        convert(reader->bytes + offset, axis->stride, run, tile->real + done);
        if (type.is_complex) {
            convert(reader->bytes + offset + type.bytes, axis->stride, run, tile->imaginary + done);
        }
        advance(reader, run);
        done += run;
    }
    return true;
}
