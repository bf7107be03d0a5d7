/* user_libraries.h: which of an inferior's libraries are the user's own, and Rankle's own reading
 * of their debug information. */
#pragma once

#include "node/backend/inspect_ops.h"
#include "node/backend/pool.h"

/**
 * Sets @bias to what the loader has added to the addresses of @binary, which is the file of
 * @library, or with NULL of the program. Returns false if that is not the file that is loaded.
 */
bool rk_library_find_bias(const RkInferior *inferior, const RkLibrary *library,
                          const RkBinary *binary, uint64_t *bias);

/**
 * Returns the debug information of the user's code at *@address, and converts *@address to an
 * address in that file. Returns NULL for other code.
 */
RkDebugInfo *rk_library_find_debug_info(const RkInferior *inferior, uint64_t *address);

/** Reads the symbols of the user's libraries, and of those with pretty-printers. Does not wait. */
void rk_libraries_read_users(RkInferior *inferior);
