/* breakpoint_locations.h: checks gdb's locations for a line's breakpoint against the line tables.
 *
 * If a line has no statement, gdb takes the next one that has, even in another function. And gdb
 * does not know a source file by its new path after it has moved. So each wrong location is
 * disabled, and where a binary has the line but gdb has no location, one is added by address. */
#pragma once

#include "node/control/rank_breakpoints.h"
#include "node/doctor/location_lookup.h"

/** An address at which a breakpoint differs from gdb's. */
typedef struct {
    uint32_t number;
    uint64_t address;
    int backend_number; /* Of the breakpoint that we have added there; 0 if the address is wrong. */
    const char *path;   /* Of the library; NULL for the program. Interned. */
    int level; /* Of the line's frame there. The address may be in a call inlined into the line. */
} RkCorrectedLocation;

/** Corrects the locations of @breakpoint, which is at @location, in each binary that is the user's.
 */
void rk_breakpoint_correct_locations(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                                     const RkLocation *location);

/** Returns NULL if we have not touched the breakpoint @number at @address. */
const RkCorrectedLocation *rk_corrected_location_find(const RkInferior *inferior, uint32_t number,
                                                      uint64_t address);

/** Returns the uint64_t addresses that we have added to the breakpoint @number. */
GArray *rk_corrected_locations_list_added(const RkInferior *inferior, uint32_t number);

/** Tests whether there are any. */
bool rk_corrected_locations_have_added(const RkInferior *inferior, uint32_t number);

/** Undoes the corrections of the breakpoint @number, in @inferior and its workers. */
void rk_corrected_locations_drop(RkInferior *inferior, uint32_t number);

/** Undoes the corrections in libraries that are no longer loaded. */
void rk_corrected_locations_prune(RkInferior *inferior);

/** Undoes all corrections in @inferior. */
void rk_corrected_locations_clear(RkInferior *inferior);
