/* libraries.h: the shared libraries that an inferior has loaded.
 *
 * A back end reads a library's symbols only once they are needed. MPI loads dozens of libraries in
 * every rank, and reading them all is most of a plain gdb's time and memory. */
#pragma once

#include "node/backend/inferior.h"

/** Returns the library with code at @address, or NULL for the program's own. */
RkLibrary *rk_library_at(const RkInferior *inferior, uint64_t address);

/** Returns the interned path of the library or program that has the code at @address. */
const char *rk_library_path_at(const RkInferior *inferior, uint64_t address);

/** Tests whether @library is Rankle's own. */
bool rk_library_is_preload(const RkLibrary *library);
