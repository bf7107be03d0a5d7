/* prints.h: keeps the print log; see rank_interface/print_log.h. Each hook ends in a jump, and
 * leaves no frame in the stack. */
#pragma once

#include "common/rank_interface/print_log.h"

#include <stdio.h>

#pragma GCC visibility push(hidden)

/** Looks up the C library's functions, so that a signal's handler need not. */
void rk_prints_prepare(void);

/** Returns the new entry, or NULL if @stream is not one that is logged. */
RkPrint *rk_prints_note(const FILE *stream, RkPrintKind kind, const void *text);

#pragma GCC visibility pop
