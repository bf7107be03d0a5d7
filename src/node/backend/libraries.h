/* libraries.h: the shared libraries that an inferior has loaded.
 *
 * A back end reads a library's symbols only once they are needed. MPI loads dozens of libraries in
 * every rank, and reading them all is most of a plain gdb's time and memory. */
#pragma once

#include "node/backend/inferior.h"
#include "node/doctor/binary.h"

/** Returns the library with code at @address, or NULL for the program's own. */
RkLibrary *rk_library_at(const RkInferior *inferior, uint64_t address);

/** Returns the interned path of @library, or with NULL of the program that runs now. */
const char *rk_library_path(const RkInferior *inferior, const RkLibrary *library);

/** Returns the interned path of the library or program that has the code at @address. */
const char *rk_library_path_at(const RkInferior *inferior, uint64_t address);

/** Tests whether @library is Rankle's own. */
bool rk_library_is_preload(const RkLibrary *library);

/**
 * Sets @bias to what the loader has added to the addresses of @binary, which is the file of
 * @library, or with NULL of the program. Returns false if that is not the file that is loaded.
 */
bool rk_library_find_bias(const RkInferior *inferior, const RkLibrary *library,
                          const RkBinary *binary, uint64_t *bias);
