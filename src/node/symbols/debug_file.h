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
