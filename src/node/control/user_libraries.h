/* user_libraries.h: which of an inferior's libraries are the user's own, and Rankle's own reading
 * of their debug information. */
#pragma once

#include "node/backend/inspect_ops.h"
#include "node/backend/pool.h"

/**
 * Returns the debug information of the user's code at *@address, and converts *@address to an
 * address in that file. Returns NULL for other code.
 */
RkDebugInfo *rk_library_find_debug_info(const RkInferior *inferior, uint64_t *address);

/** Tests whether the interned @path is the program, or a library with debug information. */
bool rk_file_may_be_users(const RkInferior *inferior, const char *path);

/** Tests whether any of those files has C++. */
bool rk_libraries_have_users_cpp(const RkInferior *inferior);

/** Reads the symbols of the user's libraries, and of those with pretty-printers. Does not wait. */
void rk_libraries_read_users(RkInferior *inferior);
