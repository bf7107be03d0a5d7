/* items.h: indexing, `in`, len() and truth, as far as Python would do them without running code. */
#pragma once

#include "node/python_memory/operand.h"

/** Returns @container[@key]. */
RkOperand rk_operand_item(RkHeapReading *reading, RkOperand container, RkOperand key);

/** Returns @item in @container. */
RkOperand rk_operand_contains(RkHeapReading *reading, RkOperand container, RkOperand item);

RkOperand rk_operand_length(RkHeapReading *reading, RkOperand container);

/** Returns bool(@operand). The reading may fail. */
bool rk_operand_is_true(RkHeapReading *reading, RkOperand operand);
