/* prints.h: keeps the print log; see rank_interface/print_log.h. Each hook ends in a jump, and
 * leaves no frame in the stack. A wild argument faults in a function whose name begins with
 * rk_prints_, and Rankle leaves those out of its stacks. */
#pragma once

#include "common/rank_interface/print_log.h"

#include <stdio.h>

#pragma GCC visibility push(hidden)

/** Looks up the C library's functions, so that a signal's handler or a small stack need not. */
void rk_prints_prepare(void);

/** Logs @text if @stream is stdout or stderr. */
void rk_prints_note_string(const FILE *stream, const char *text);

/** Ends the log's line, if this flush of @stream is that of C++'s std::endl. */
void rk_prints_note_flush(const FILE *stream);

#pragma GCC visibility pop
