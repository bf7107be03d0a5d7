/* debug_file.h: what libdwfl leaves undone, or unsaid, in loading a module's DWARF. */
#pragma once

#include <elfutils/libdwfl.h>
#include <sys/types.h>

/** A file that dwz has moved the shared parts of several modules' DWARF into. */
typedef struct RkSupplement RkSupplement;

/**
 * Gives @dwarf its supplement as process @tid sees it, which may be in another mount namespace.
 * Call it before any entry is read.
 *
 * Returns: the supplement, which must outlive the use of @dwarf; NULL if there is none there.
 */
RkSupplement *rk_supplement_attach(Dwarf *dwarf, pid_t tid);
void rk_supplement_free(RkSupplement *supplement);

/**
 * Returns why the module @name has DWARF that cannot be read in full, or NULL. @dwarf is what
 * libdwfl made of @module, and may be NULL. Interned.
 */
const char *rk_debug_file_problem(Dwfl_Module *module, Dwarf *dwarf, const char *name);

/**
 * Tests whether libdwfl's search for the separate debug file of @module would hang; see
 * hung_files.h. @file and @link are what its find_debuginfo callback is given.
 */
bool rk_debug_file_search_hangs(Dwfl_Module *module, const char *file, const char *link);

/** The same for the files that @dwarf, which may be NULL, refers to: split units and dwz's file. */
bool rk_debug_file_parts_hang(Dwarf *dwarf);

/** Returns the problem of the module @name if one of those would hang. Interned. */
const char *rk_debug_file_describe_hang(const char *name);
