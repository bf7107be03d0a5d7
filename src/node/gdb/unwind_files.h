/* unwind_files.h: gives gdb a large library's unwind tables alone (symbols/unwind_file.h), which is
 * all that a step needs of it. The library still counts as one whose symbols have not been read. */
#pragma once

#include "node/backend/inferior.h"

/** Returns false if @library is to be read in the usual way. Does not wait. */
bool rk_unwind_files_add(RkInferior *inferior, RkLibrary *library);

/** Call this before gdb reads @library's symbols, and when that is unloaded. Does not wait. */
void rk_unwind_files_remove(RkInferior *inferior, RkLibrary *library);

/** Returns the interned name of the function at @address, in a library that was added; or NULL. */
const char *rk_unwind_files_name_function(const RkLibrary *library, uint64_t address);
