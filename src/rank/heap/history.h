/* history.h: records the process's memory over time, and how each large site has grown. The log is
 * renewed as the heap grows, so it is current when the process is killed for memory.
 *
 * There is no thread of ours, so all this happens inside the program's calls of the allocator. */
#pragma once

#include "common/rank_interface/heap_layout.h"

#pragma GCC visibility push(hidden)

/** Starts the record, or in a child of fork() starts it anew. */
void rk_heap_history_open(void);

/** Counts @bytes and @n_blocks, which may be negative, for @site. Call it without a lock. */
void rk_heap_history_count(uint32_t site, int64_t bytes, int n_blocks);

/** Notes that an allocation of @bytes has failed. */
void rk_heap_history_note_failure(uint64_t bytes);

/** Writes the log, and says there that the process is ending by itself. */
void rk_heap_history_close(void);

#pragma GCC visibility pop
