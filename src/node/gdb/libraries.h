/* libraries.h: has gdb read a library's symbols only once they are needed; see
 * backend/libraries.h. Lists are of RkInferior. */
#pragma once

#include "node/backend/inspect_ops.h"
#include "node/gdb/inferior_commands.h"

/**
 * gdb reads the C library's symbols as it attaches. Between these two calls it finds no separate
 * debug file for them, which saves most of the time to attach, and keeps `step` out of printf.
 */
void rk_libraries_begin_attaching(RkInstance *instance);
void rk_libraries_end_attaching(RkInstance *instance);

/** Does not wait. */
void rk_library_read(RkInferior *inferior, RkLibrary *library);

void rk_libraries_read_all(const GPtrArray *inferiors);

/** From now on reads each library as it is loaded, so that no breakpoint misses it. */
void rk_libraries_read_eagerly(RkInstance *instance);

/** Tests whether gdb's @error may come from symbols that have not been read. */
bool rk_error_wants_symbols(const char *error);
