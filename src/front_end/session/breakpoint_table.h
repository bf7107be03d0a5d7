/* breakpoint_table.h: the job's breakpoints, and what the ranks have last said of each.
 *
 * This is only the data. job_breakpoints.h sets and changes breakpoints. */
#pragma once

#include "common/protocol/breakpoint_messages.h"
#include "front_end/session/selection.h"

typedef struct {
    RkBreakpointSpec spec;
    RkSelection *ranks;   /* NULL for all, whichever applications there are. */
    bool is_disabled;     /* In all its ranks. */
    RkSelection *off_in;  /* Else those in which it is. */
    char **commands;      /* That run at each stop there. NULL for none, and never empty. */
    bool was_called_slow; /* The user has been told. */

    RkSelection *used_up; /* The ranks that have stopped at a temporary one, and so deleted it. */
    bool is_placed;
    const char *file; /* Interned, and without its folder. NULL unless it is on a single line. */
    uint32_t line;
    char *advice; /* Why it cannot be hit, or has moved, in words for the user; or NULL. */
} RkBreakpoint;

/** Returns the location FILE:FUNCTION for an RkBreakpointSpec, with quotes if gdb needs them. */
char *rk_breakpoint_location_in_file(const char *file, const char *function);

/** The same for FILE:LINE. */
char *rk_breakpoint_location_at_line(const char *file, int64_t line);

/** Returns an empty list of RkBreakpoint, which owns its items. */
GPtrArray *rk_breakpoint_table_new(void);

/** Returns NULL if no breakpoint in @table has this @number. */
RkBreakpoint *rk_breakpoint_table_find(const GPtrArray *table, uint32_t number);

/** Copies @spec, and @ranks, which may be NULL. */
RkBreakpoint *rk_breakpoint_new(const RkBreakpointSpec *spec, const RkSelection *ranks);
void rk_breakpoint_free(RkBreakpoint *breakpoint);

/** Updates @breakpoint from those of @answers that say where it is, or that it has been hit. */
void rk_breakpoint_note(RkBreakpoint *breakpoint, const RkAnswers *answers);

/** Adds the ranks that have stopped at @breakpoint to those that have used it up, if it is
 * temporary. */
void rk_breakpoint_note_stops(RkBreakpoint *breakpoint, const GPtrArray *apps,
                              const RkAnswers *changes);

/** Notes that @ranks have been given @breakpoint again, as after a restart. */
void rk_breakpoint_renew(RkBreakpoint *breakpoint, const RkSelection *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBreakpoint, rk_breakpoint_free)
