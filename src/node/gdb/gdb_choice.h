/* gdb_choice.h: which gdb is used where the user has named none.
 *
 * An installation may have a gdb of its own, as gdb/bin/gdb beside the libraries for the ranks. The
 * gdb in PATH is preferred to it, provided that it can do all that Rankle asks of a gdb. */
#pragma once

#include "common/model/examination.h"

/** Tries the gdb in PATH, and waits for it. */
RkGdbChoice rk_gdb_choose(void);

/** Returns the program to start. It tries a gdb only once, and only if there is a choice. */
const char *rk_gdb_default_program(void);

/** Tests whether @program is the gdb of Rankle's installation. */
bool rk_gdb_is_own(const char *program);
