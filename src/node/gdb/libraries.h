/* libraries.h: has gdb read a library's symbols only once they are needed. MPI loads dozens of
 * libraries in every rank, and reading them all is most of a plain gdb's time and memory.
 *
 * Lists are of RkInferior. */
#pragma once

#include "node/gdb/gdb_pool.h"

#define RK_MAX_LISTED_FRAMES 256

/** Returns the library with code at @address, or NULL for the program's own. */
RkLibrary *rk_library_at(const RkInferior *inferior, uint64_t address);

/** Tests whether @library is Rankle's own. */
bool rk_library_is_preload(const RkLibrary *library);

/**
 * gdb reads the C library at once. Between these two calls it finds no debug file for that, which
 * saves most of the time to attach, and keeps `step` out of printf.
 */
void rk_libraries_begin_attaching(RkGdbInstance *instance);
void rk_libraries_end_attaching(RkGdbInstance *instance);

/** Finds what the loader has added to the addresses of @binary: @library's, or with NULL the
 * program's. */
bool rk_library_find_bias(const RkInferior *inferior, const RkLibrary *library,
                          const RkBinary *binary, uint64_t *bias);

/** Returns the debug information of the user's code at *@address, and makes that its own; or NULL.
 */
RkDebugInfo *rk_library_find_debug_info(const RkInferior *inferior, uint64_t *address);

/** Does not wait. */
void rk_library_read(RkInferior *inferior, RkLibrary *library);

/** Reads the user's own libraries, and those with pretty-printers. Does not wait. */
void rk_libraries_read_users(RkGdbPool *pool, RkInferior *inferior);

void rk_libraries_read_all(const GPtrArray *inferiors);

/** From now on reads each library as it is loaded, so that no breakpoint misses it. */
void rk_libraries_read_eagerly(RkGdbInstance *instance);

/**
 * Reads the libraries that the selected threads' stacks pass through. Returns for each inferior, in
 * order, the call whose result has its "stack".
 */
RkMiBatch *rk_libraries_read_stacks(const GPtrArray *inferiors);

/** The same for one. Returns its frames, which the caller frees; or NULL. */
json_t *rk_libraries_read_stack(RkInferior *inferior);

/** Tests whether gdb's @error may come from symbols that have not been read. */
bool rk_error_wants_symbols(const char *error);

/** Answers, once for each program, with each of the user's own source files that it names. */
void rk_libraries_list_sources(const GPtrArray *inferiors, RkAnswers *answers);
