#include "node/python_memory/slice.h"

static int64_t resolve_end(RkOperand end, int64_t size, int64_t step, int64_t omitted)
{
    if (end.kind == RK_OPERAND_NONE) {
        return omitted;
    }
    int64_t position = end.integer < 0 ? end.integer + size : end.integer;
    return step > 0 ? CLAMP(position, 0, size) : CLAMP(position, -1, size - 1);
}

bool rk_slice_resolve(RkHeapReading *reading, RkOperand slice, int64_t size, RkSlice *resolved)
{
    for (size_t i = 0; i < slice.count; i++) {
        if (slice.items[i].kind != RK_OPERAND_NONE && !rk_operand_is_integer(slice.items[i])) {
            rk_reading_need_code(reading, slice.items[i], "__index__");
            return false;
        }
    }
    int64_t step = slice.items[2].kind == RK_OPERAND_NONE ? 1 : slice.items[2].integer;
    if (step == 0) {
        rk_reading_raise(reading, "ValueError: slice step cannot be zero");
        return false;
    }
    step = CLAMP(step, -size - 1, size + 1);
    int64_t start = resolve_end(slice.items[0], size, step, step > 0 ? 0 : size - 1);
    int64_t stop = resolve_end(slice.items[1], size, step, step > 0 ? size : -1);
    int64_t distance = step > 0 ? stop - start : start - stop;
    *resolved = (RkSlice){start, step, distance > 0 ? (distance - 1) / ABS(step) + 1 : 0};
    return true;
}
