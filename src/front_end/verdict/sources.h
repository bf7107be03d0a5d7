/* sources.h: the sources of knowledge about waiting. Each is one file, source_NAME.c, and only adds
 * nodes, edges and facts about ranks to the graph. They run in the order in which they stand here.
 */
#pragma once

#include "front_end/verdict/job_graph.h"
#include "front_end/verdict/rank_roles.h"

/** The ranks that a debugger holds. */
void rk_source_debugger(RkJobGraph *job);

/** The ranks that could not be read, since they are halted or their node is lost. */
void rk_source_unreached(RkJobGraph *job);

/** The rank that has raised a Python exception that nothing caught, unless it has only given up on
 * other ranks. Returns its traceback, or NULL. */
const RkStack *rk_source_exception(RkJobGraph *job);

/** Counted waits, from the ranks' records of their MPI calls. */
void rk_source_ledgers(RkJobGraph *job);

/** Counted waits, from the ranks' records of their process groups. */
void rk_source_groups(RkJobGraph *job);

/** The threads, locks, children, pipes and GPUs inside each rank. */
void rk_source_threads(RkJobGraph *job);

/** Guessed waits, from the calls that the stacks show and the peers that could be read. */
void rk_source_stacks(RkJobGraph *job, const RkRankRoles *roles);
