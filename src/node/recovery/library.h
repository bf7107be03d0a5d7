/* library.h: the library that is preloaded into gdb (in_gdb/), which is built into Rankle. */
#pragma once

#include <stdbool.h>

/** Tests whether there is one for this processor. */
bool rk_recovery_is_built(void);

/** Returns a new descriptor of a file that holds the library, or -1 if there is none. */
int rk_recovery_open_library(void);

/**
 * Returns what must be preloaded with the library, as entries of LD_PRELOAD that each end in a
 * colon. That is the GLib that Rankle runs with, since gdb may find none, or too old a one.
 */
const char *rk_recovery_list_dependencies(void);
