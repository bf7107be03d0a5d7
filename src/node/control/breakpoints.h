/* breakpoints.h: the job's breakpoints in this host's gdbs. Lists are of RkInferior.
 *
 * A gdb's breakpoint is in all of its inferiors, and counts their hits together. So we decide which
 * hits count, and keep each rank's ignore count ourselves.
 * We test conditions too: gdb 13 looks their names up in one inferior, at the addresses of all.
 *
 * A breakpoint is described by {number, kind, location, condition, temporary, trace, formatted}.
 * The kind is "break", "catch", "watch", "rwatch" or "awatch", and trace is a list of expressions.
 * With formatted, its one item is the arguments of a printf. */
#pragma once

#include "node/gdb/gdb_pool.h"

/** The number of the breakpoint at the start of the program. */
#define RK_START_BREAKPOINT 0

/** One breakpoint in one rank. */
typedef struct {
    uint32_t number;
    int gdb_number;     /* 0 for one in Python. */
    uint32_t n_reached; /* Whether or not its condition was true. */
    uint32_t n_hits, n_to_ignore;
    const char *condition; /* Interned; NULL if it has none, or gdb tests it. */
    bool is_disabled;
    bool is_placed; /* The hook has found its Python file. */
} RkBreakpointUse;

void rk_breakpoint_add(RkGdbPool *pool, const GPtrArray *inferiors, json_t *description,
                       RkAnswers *answers);

/** Makes @inferior stop at the start of the user's program. Returns false if that has no symbol. */
bool rk_breakpoint_add_start(RkGdbPool *pool, RkInferior *inferior);

/** @change is "enable", "disable", "delete", "condition" or "ignore"; the last two take a @value.
 */
void rk_breakpoint_change(RkGdbPool *pool, const GPtrArray *inferiors, uint32_t number,
                          const char *change, const char *value, RkAnswers *answers);

/** Answers with how often each rank has hit the breakpoint @number, unless it has it no more. */
void rk_breakpoint_count(const GPtrArray *inferiors, uint32_t number, RkAnswers *answers);

/** Answers, once for each gdb, with the location of each function that has debug information and
 * matches @pattern, which is `rbreak`'s "[FILE:]REGEX". */
void rk_breakpoint_list_functions(const GPtrArray *inferiors, const char *pattern,
                                  RkAnswers *answers);

/** Returns the use of the breakpoint @number in @inferior, or NULL if it has none. */
RkBreakpointUse *rk_breakpoint_find(const RkInferior *inferior, uint32_t number);

/** Returns @use's description. */
json_t *rk_breakpoint_describe(const RkInferior *inferior, const RkBreakpointUse *use);

/** Returns a list with gdb's description of each place that @gdb_number has in @inferior. */
json_t *rk_breakpoint_list_locations(const RkInferior *inferior, int gdb_number);

/** Takes @use, which is invalid afterwards, out of @inferior. */
void rk_breakpoint_retire(RkInferior *inferior, RkBreakpointUse *use);

/** Answers with @text, which says that @use is at @place, or if that is NULL is pending. */
void rk_breakpoint_tell(const RkInferior *inferior, const RkBreakpointUse *use, const char *place,
                        const char *text, RkAnswers *answers);
