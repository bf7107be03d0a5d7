#include "node/runtimes/python_code.h"

#include <stdbool.h>

enum {
    MORE = 0x40,        // In a number's byte: another follows.
    ENTRY_START = 0x80, // In an entry's first byte.
    UNIT_BYTES = 2,
};

typedef struct {
    const uint8_t *data;
    size_t size, at;
} Cursor;

static Cursor cursor_start(GBytes *table)
{
    Cursor cursor = {0};
    cursor.data = table ? g_bytes_get_data(table, &cursor.size) : NULL;
    return cursor;
}

static uint8_t take(Cursor *cursor)
{
    return cursor->at < cursor->size ? cursor->data[cursor->at++] : 0;
}

// Pairs of steps. The line steps after the address has.
static int64_t find_in_lnotab(Cursor cursor, int64_t line, int64_t offset)
{
    for (int64_t start = 0; cursor.at < cursor.size && (start += take(&cursor)) <= offset;) {
        line += (int8_t)take(&cursor);
    }
    return line;
}

// Pairs of a length and a step, which comes first.
static int64_t find_in_ranges(Cursor cursor, int64_t line, int64_t offset)
{
    for (int64_t end = 0; cursor.at < cursor.size;) {
        end += take(&cursor);
        int step = (int)(int8_t)take(&cursor);
        line += step == INT8_MIN ? 0 : step;
        if (offset < end) {
            return step == INT8_MIN ? 0 : line;
        }
    }
    return 0;
}

// Six bits a byte, lowest first, of which the very lowest is the sign.
static int64_t take_step(Cursor *cursor)
{
    int64_t bits = 0;
    for (unsigned shift = 0, byte = MORE; byte & MORE && shift < 32; shift += 6) {
        byte = take(cursor);
        bits |= (int64_t)(byte & (MORE - 1)) << shift;
    }
    return bits & 1 ? -(bits >> 1) : bits >> 1;
}

// An entry's first byte has its form and its length; columns follow, which are skipped.
static int64_t find_in_locations(Cursor cursor, int64_t line, int64_t offset)
{
    enum {
        SAME_LINE = 10,
        NO_COLUMNS = 13,
        NO_LOCATION = 15,
    };
    for (int64_t end = 0; cursor.at < cursor.size;) {
        uint8_t first = take(&cursor);
        int form = first >> 3 & 15;
        if (!(first & ENTRY_START)) {
            continue;
        }
        if (form > SAME_LINE && form != NO_LOCATION) {
            line += form < NO_COLUMNS ? form - SAME_LINE : take_step(&cursor);
        }
        end += ((first & 7) + 1) * UNIT_BYTES;
        if (offset < end) {
            return form == NO_LOCATION ? 0 : line;
        }
    }
    return 0;
}

uint32_t rk_python_find_line(uint32_t minor, GBytes *table, int32_t first_line, int64_t offset)
{
    int64_t (*find)(Cursor, int64_t, int64_t) = minor >= 11   ? find_in_locations
                                                : minor == 10 ? find_in_ranges
                                                              : find_in_lnotab;
    int64_t line = !table       ? 0
                   : offset < 0 ? first_line
                                : find(cursor_start(table), first_line, offset);
    return line > 0 && line <= INT32_MAX ? line : 0;
}

// Six bits a byte, highest first.
static uint32_t take_number(Cursor *cursor)
{
    uint32_t value = 0;
    for (uint8_t byte = MORE; byte & MORE;) {
        byte = take(cursor);
        value = value << 6 | (byte & (MORE - 1));
    }
    return value;
}

uint32_t rk_python_find_handler_depth(GBytes *table, int64_t offset)
{
    for (Cursor cursor = cursor_start(table); cursor.at < cursor.size;) {
        int64_t start = take_number(&cursor), length = take_number(&cursor);
        take_number(&cursor); // Where the handler is.
        uint32_t depth = take_number(&cursor) >> 1;
        if (offset >= start * UNIT_BYTES && offset < (start + length) * UNIT_BYTES) {
            return depth;
        }
    }
    return 0;
}
