/* literals.h: numbers and strings as they are written in a Python expression. */
#pragma once

#include "node/python_memory/operand.h"

/** Each reads the literal at *@text, and moves that past it. Unusual forms fail. */
RkOperand rk_literal_read_number(RkHeapReading *reading, const char **text);
RkOperand rk_literal_read_string(RkHeapReading *reading, const char **text);
