/* loading.h: from an object in memory to an operand. */
#pragma once

#include "node/python_memory/operand.h"

/** Reads the object at @address. Numbers, strings and arrays get their own kinds. */
RkOperand rk_operand_load(RkHeapReading *reading, uint64_t address);
