/* ending.h: the last look at the heap, when the process exits or is about to crash. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Notes whose heap this is. A child of vfork() shares it, and must leave it alone. */
void rk_heap_ending_note_process(void);
bool rk_heap_is_own_process(void);

/** Checks all blocks, and logs all errors. If @is_final, also closes the history. */
void rk_heap_check_all(bool is_final);

#pragma GCC visibility pop
