/* breakpoint_locations.h: holds gdb's places for a line's breakpoint against the line tables.
 *
 * gdb moves a line that has no statement of its own to the next that has, even in another function,
 * and does not know a file by the path that it has now. So each of its places that is wrong is
 * turned off, and where a binary has the line and gdb no place for it, one is added by address. */
#pragma once

#include "node/control/breakpoints.h"
#include "node/doctor/location_lookup.h"

typedef struct {
    uint32_t number;
    uint64_t address;
    int gdb_number;   /* Of the breakpoint that we have added there; 0 if it is a wrong place. */
    const char *path; /* Of the library; NULL for the program. Interned. */
} RkCorrectedLocation;

/** Corrects the places of @use, which is at @location, in each binary that is the user's. */
void rk_breakpoint_correct_locations(RkInferior *inferior, const RkBreakpointUse *use,
                                     const RkLocation *location);

/** Returns NULL if we have not touched the breakpoint @number at @address. */
const RkCorrectedLocation *rk_corrected_location_find(const RkInferior *inferior, uint32_t number,
                                                      uint64_t address);

/** Tests whether we have added a place to the breakpoint @number. */
bool rk_corrected_locations_have_added(const RkInferior *inferior, uint32_t number);

/** Forgets those of the breakpoint @number, in @head and its workers. */
void rk_corrected_locations_drop(RkInferior *head, uint32_t number);

/** Forgets those in libraries that are no longer loaded. */
void rk_corrected_locations_prune(RkInferior *inferior);

void rk_corrected_locations_clear(RkInferior *inferior);
