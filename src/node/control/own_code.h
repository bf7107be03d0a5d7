/* own_code.h: the code in an inferior that is the user's own, which is where steps end.
 *
 * That is code with line tables whose source is neither installed nor in another project's tree
 * (doctor/source_trees.h), and whose frames are not hidden as glue. A project in whose source file
 * the step begins is the user's, whoever else is built with it. */
#pragma once

#include "node/backend/pool.h"
#include "node/symbols/function_entries.h"

/** A place where a function is entered in the process. */
typedef struct {
    uint64_t address;
    const RkFunctionEntry *function; /* Lasts as long as the pool. */
} RkEntry;

/** Tests whether @inferior has loaded a library that the user has built with line tables. */
bool rk_own_code_has_library(RkInferior *inferior);

/** Returns the folders of those other projects, with @separator between them. */
char *rk_own_code_join_frameworks(RkInferior *inferior, const char *separator);

/** Tests whether the native @frame is the user's own, as seen from the selected frame. */
bool rk_own_code_has_frame(RkInferior *inferior, const RkFrame *frame);

/**
 * The same for a function that the user's line calls itself. That counts also if it is in another
 * project's source file, since that has been built with -g, and is no dispatcher's header.
 */
bool rk_own_code_has_callee(RkInferior *inferior, const RkFrame *frame);

/** Returns an RkEntry for each place where other code can enter the user's own. */
GArray *rk_own_code_list_entries(RkInferior *inferior);

/** Returns those of the functions called @name in what the user has built, in whatever source. */
GArray *rk_own_code_find_entries(RkInferior *inferior, const char *name);
