/* library.h: the library that is preloaded into gdb (in_gdb/), which is built into Rankle. */
#pragma once

/** Returns a new descriptor of a file that holds the library, or -1 if there is none. */
int rk_recovery_open_library(void);
