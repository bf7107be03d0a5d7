/* loop_rows.h: mends the line table of gfortran's OpenMP loops.
 *
 * Without optimisation, the code that shares out a loop's iterations and steps its counter is given
 * the line of the loop's last statement, and comes first. A breakpoint there would be hit once for
 * a thread or for an outer iteration, with the counters not yet set or past their ends. */
#pragma once

#include "node/doctor/binary.h"

/**
 * Returns where the statement begins whose line has the sorted uint64_t addresses @rows in
 * unoptimised code. That is the row @first, unless that has only such code.
 */
uint64_t rk_loop_rows_find_statement(const RkBinary *binary, const GArray *rows, uint64_t first);
