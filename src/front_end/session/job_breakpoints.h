/* job_breakpoints.h: sets, changes and counts the job's breakpoints, for commands and faces alike.
 *
 * Each function asks the ranks, adds what they say to @answers, and keeps the session's table (see
 * breakpoint_table.h) up to date. Expressions are as the user writes them; see expressions.h. */
#pragma once

#include "front_end/session/session.h"

/**
 * Sets the breakpoint @spec, whose number is ignored, in @ranks; or with NULL in all ranks, present
 * and future. Returns its entry in the table, or NULL if each of the live ranks has refused it.
 */
RkBreakpoint *rk_session_add_breakpoint(RkSession *session, const RkBreakpointSpec *spec,
                                        const RkSelection *ranks, RkAnswers *answers);

/** The same, and in each rank it begins with the hit and ignore counts of breakpoint @counts_from.
 */
RkBreakpoint *rk_session_add_successor(RkSession *session, const RkBreakpointSpec *spec,
                                       uint32_t counts_from, const RkSelection *ranks,
                                       RkAnswers *answers);

/**
 * As rk_session_add_breakpoint(), but for the threads of @ranks, unless @spec has its own. A
 * breakpoint has one set of threads, so ranks with different sets get different breakpoints.
 */
void rk_session_add_breakpoints(RkSession *session, const RkBreakpointSpec *spec,
                                const RkSelection *ranks, RkAnswers *answers);

/** Deletes @breakpoint from @ranks, or with NULL from all. Frees it once no rank has it. */
void rk_session_delete_breakpoint(RkSession *session, RkBreakpoint *breakpoint,
                                  const RkSelection *ranks, RkAnswers *answers);

/** Enables or disables @breakpoint in @ranks, or with NULL in all. */
void rk_session_enable_breakpoint(RkSession *session, RkBreakpoint *breakpoint,
                                  const RkSelection *ranks, bool is_enabled, RkAnswers *answers);

/** An empty @condition removes it. The table keeps the old one if any rank refuses the new. */
void rk_session_set_condition(RkSession *session, RkBreakpoint *breakpoint, const char *condition,
                              RkAnswers *answers);

/** Has each of @ranks pass @breakpoint @count times before it stops there. */
void rk_session_set_ignore_count(RkSession *session, const RkBreakpoint *breakpoint,
                                 const RkSelection *ranks, uint32_t count, RkAnswers *answers);

/** Returns an RkHitCount from each rank that has the breakpoint @number, or a live rank's error. */
RkAnswers *rk_session_count_hits(RkSession *session, uint32_t number);

/** The same for all breakpoints. */
RkAnswers *rk_session_count_all_hits(RkSession *session);

/** Gives @app, which has started again, the ignore counts that it has had in @counts. */
void rk_session_restore_ignore_counts(RkSession *session, RkApp *app, const RkAnswers *counts,
                                      RkAnswers *answers);

/** Like rk_session_count_hits(), with an RkBreakpointPath from each rank in which some hits do not
 * stop. */
RkAnswers *rk_session_find_paths(RkSession *session, uint32_t number);

/** Sets the table's breakpoints in @app, which has just started. Adds only errors and advice. */
void rk_session_restore_breakpoints(RkSession *session, RkApp *app, RkAnswers *answers);

/* Internal breakpoints are Rankle's own, as for a comparison. They are not in the table. */

/** Returns the first of @count numbers that no other breakpoint will get. */
uint32_t rk_session_reserve_breakpoint_numbers(RkSession *session, uint32_t count);

/** Sets a breakpoint with a reserved @number at @location. */
void rk_session_add_internal_breakpoint(RkSession *session, uint32_t number, const char *location,
                                        const RkSelection *ranks, RkAnswers *answers);

void rk_session_delete_internal_breakpoint(RkSession *session, uint32_t number,
                                           const RkSelection *ranks);

/** Gives the stopped @ranks, which have joined @app late, all breakpoints but the watchpoints. */
void rk_session_copy_breakpoints(RkSession *session, RkApp *app, const RkRankSet *ranks);
