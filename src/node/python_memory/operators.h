/* operators.h: Python's arithmetic and comparisons, for the built-in types. */
#pragma once

#include "node/python_memory/operand.h"

/** @symbol is one of + - * / // % ** << >> & | ^. */
RkOperand rk_operand_compute(RkHeapReading *reading, const char *symbol, RkOperand left,
                             RkOperand right);

/** @symbol is one of + - ~, or 'a' for abs(). */
RkOperand rk_operand_compute_unary(RkHeapReading *reading, char symbol, RkOperand operand);

/** @symbol is one of == != < <= > >= is. Returns a bool. */
RkOperand rk_operand_compare(RkHeapReading *reading, const char *symbol, RkOperand left,
                             RkOperand right);

/** Tests whether a container takes the two for the same item. The reading may fail. */
bool rk_operand_is_same_item(RkHeapReading *reading, RkOperand left, RkOperand right);
