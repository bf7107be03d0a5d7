/* python_code.h: decodes the tables of a code object. They may hold anything. */
#pragma once

#include <glib.h>
#include <stdint.h>

/**
 * Returns the line of the instruction @offset bytes into the code, by the line @table of CPython
 * 3.@minor; 0 if it has none.
 */
uint32_t rk_python_find_line(uint32_t minor, GBytes *table, int32_t first_line, int64_t offset);

/** Returns how many values the innermost handler at @offset keeps, by an exception @table. */
uint32_t rk_python_find_handler_depth(GBytes *table, int64_t offset);
