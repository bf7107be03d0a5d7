/* rank_breakpoints.h: what is kept about the breakpoints of one rank. control/breakpoints.h says
 * how they behave. */
#pragma once

#include "common/protocol/breakpoint_messages.h"

/** The number of the breakpoint at the start of the program. It has no location. */
#define RK_START_BREAKPOINT 0

/** One breakpoint in one rank, which shares it with its workers. */
typedef struct {
    union {
        RkBreakpointSpec spec;
        uint32_t number; /* An old form, until python_stops.c has switched. */
    };
    int backend_number; /* The debugger's number for it; 0 for a breakpoint in Python. */
    uint32_t n_reached; /* Whether or not its condition was true. */
    uint32_t n_hits, n_to_ignore;
    bool is_disabled;
    bool was_placed;     /* The front end has been told that it is placed. */
    GPtrArray *reported; /* RkDiagnostic: those that the front end has been told. */
} RkRankBreakpoint;

/** An address at which a breakpoint differs from the debugger's; see breakpoint_locations.h. */
typedef struct {
    uint32_t number;
    uint64_t address;
    int backend_number; /* Of the breakpoint that we have added there; 0 if the address is wrong. */
    const char *path;   /* Of the library; NULL for the program. Interned. */
} RkCorrectedLocation;

/** Returns an empty array of RkRankBreakpoint. Adding or removing one moves the others. */
GArray *rk_rank_breakpoints_new(void);

/** Appends a breakpoint with a copy of @spec, and returns it. */
RkRankBreakpoint *rk_rank_breakpoints_add(GArray *breakpoints, const RkBreakpointSpec *spec,
                                          int backend_number);

/** Returns NULL if none has this @number. */
RkRankBreakpoint *rk_rank_breakpoints_find(const GArray *breakpoints, uint32_t number);
