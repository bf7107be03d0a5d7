/* streams.h: stdio. glibc's streams reach the kernel by calls that no wrapper sees, so the
 * functions for that are replaced in the table that each stream points to. */
#pragma once

#pragma GCC visibility push(hidden)

/** Call it once, before the program's own code runs. */
void rk_streams_prepare(void);

#pragma GCC visibility pop
