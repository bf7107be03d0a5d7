/* slice.h: which positions a Python slice selects. */
#pragma once

#include "node/python_memory/operand.h"

typedef struct {
    int64_t start, step, count;
} RkSlice;

/** Applies the RK_OPERAND_SLICE @slice to a sequence of @size items. */
bool rk_slice_resolve(RkHeapReading *reading, RkOperand slice, int64_t size, RkSlice *resolved);
