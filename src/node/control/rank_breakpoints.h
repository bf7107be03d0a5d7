/* rank_breakpoints.h: what is kept about the breakpoints of one rank. breakpoints.h says how they
 * behave. */
#pragma once

#include "common/protocol/breakpoint_messages.h"
#include "node/backend/backend.h"

/** The number of the breakpoint at the start of the program. It has no location. */
#define RK_START_BREAKPOINT 0

/** The backend_number of `catch nan` and `catch fpe`, which the debugger does not know of. */
#define RK_FLOAT_CATCHPOINT (-1)

/** One breakpoint in one rank, which shares it with its workers. */
typedef struct {
    RkBreakpointSpec spec;
    int backend_number; /* The debugger's number for it; 0 for a breakpoint in Python. */
    int64_t n_reached;  /* Whether or not its condition was true. */
    bool may_be_reached_more;
    int64_t n_trapped; /* Hits that have cost a trap and no stop; see slow_breakpoints.h. */
    uint32_t n_slow_periods;
    RkHitPath path; /* The slowest at the addresses where a filter was tried. */
    /* The last address that has lacked a name in the condition, while another has them all. */
    uint64_t out_of_scope_at;
    uint32_t n_hits, n_to_ignore;
    bool is_disabled;
    bool has_locations_off; /* Since it is disabled here, and enabled in a rank of the same gdb. */
    bool was_placed;        /* The front end has been told that it is placed. */
    GPtrArray *reported;    /* RkDiagnostic: those that the front end has been told. */
} RkRankBreakpoint;

/** Returns the RkRankBreakpoints of @inferior's rank. Adding or removing one moves the others. */
GArray *rk_rank_breakpoints(const RkInferior *inferior);

/** Appends a breakpoint with a copy of @spec. */
void rk_rank_breakpoints_add(const RkInferior *inferior, const RkBreakpointSpec *spec,
                             int backend_number);

/** Counts a hit, and returns whether it is one of those to be ignored. */
bool rk_rank_breakpoint_ignores_hit(RkRankBreakpoint *breakpoint);

/** Returns the breakpoint with this @number in @inferior's rank, or NULL. */
RkRankBreakpoint *rk_breakpoint_find(const RkInferior *inferior, uint32_t number);

/** Returns the conditions and traced expressions of the rank's breakpoints, each on a line. */
char *rk_rank_breakpoints_join_expressions(const RkInferior *inferior);
