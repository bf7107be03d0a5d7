/* debug_info.h: functions, inlined calls and lines from a module's DWARF. */
#pragma once

#include "common/model/frame.h"

#include <elfutils/libdw.h>

typedef struct RkDebugInfo RkDebugInfo;

/** @dwarf must outlive the result. Addresses are the DWARF's own. */
RkDebugInfo *rk_debug_info_new(Dwarf *dwarf);
void rk_debug_info_free(RkDebugInfo *info);

/**
 * Appends the frames at @address to @frames, outermost first: the function, then the calls inlined
 * into it. @base holds what the symbol table knows, and fills in what the DWARF lacks.
 *
 * Returns: false, with nothing appended, if no unit covers @address.
 */
bool rk_debug_info_describe(RkDebugInfo *info, uint64_t address, const RkFrame *base,
                            GArray *frames);

/**
 * An optimiser may give code the line of an inlined function although the code lies outside that
 * function's addresses. If @frame, the innermost at @address, has such a line, it gets the last
 * line of its own function instead.
 */
void rk_debug_info_mend_line(RkDebugInfo *info, uint64_t address, RkFrame *frame);

/** Returns the file that declares @function, as its line table spells it; or NULL. */
const char *rk_debug_info_declaring_file(Dwarf_Die *function);

/**
 * Returns where the calls begin that are written on @line, are inlined, and end at @address; or
 * @address itself. Without optimisation GCC may give that line no row before them.
 */
uint64_t rk_debug_info_rewind_inlined(RkDebugInfo *info, uint64_t address, uint32_t line);

/** Finds the function, not an inlined one, that holds @address. */
bool rk_debug_info_find_function(RkDebugInfo *info, uint64_t address, Dwarf_Die *function);

/** Returns the entry where @function is declared, which is the one that stands in its scope. */
Dwarf_Die rk_debug_info_find_declaration(Dwarf_Die function);

/** Tests whether the line table has a statement begin at @address. */
bool rk_debug_info_begins_statement(RkDebugInfo *info, uint64_t address);

/** Returns where the prologue ends in the function of @unit that lies from @entry to @end. */
uint64_t rk_debug_info_skip_prologue(Dwarf_Die *unit, uint64_t entry, uint64_t end);

/** Finds where the function that holds @address begins, and where its prologue ends. */
bool rk_debug_info_find_prologue(RkDebugInfo *info, uint64_t address, uint64_t *entry,
                                 uint64_t *body);

/** Returns the name of the first .dwo file that was needed and not found, or NULL. */
const char *rk_debug_info_lost_file(const RkDebugInfo *info);
