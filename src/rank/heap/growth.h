/* growth.h: records when each large site has reached a new peak. Whether that is growth is judged
 * from the log. All these need the history's lock. */
#pragma once

#include "rank/heap/log_file.h"
#include "rank/heap/sites.h"

#pragma GCC visibility push(hidden)

enum {
    /** A site is followed once its blocks have this many bytes. */
    RK_GROWTH_LEAST_BYTES = 64 * 1024,
};

void rk_heap_growth_reset(void);
bool rk_heap_growth_has_records(void);

/** Notes that @site has more bytes than ever. */
void rk_heap_growth_note_peak(uint32_t site, int64_t now_us);

/** Notes that the program's work is done. The time that MPI takes to end is no pause in growth. */
void rk_heap_growth_note_closing(int64_t now_us);

/** Writes a line for each site that may have grown, and for the largest. */
void rk_heap_growth_write(RkLogFile *file, int64_t now_us);

#pragma GCC visibility pop
