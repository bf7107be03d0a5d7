/* tracer_handoff.h: a run's agent lends its ranks to a debugger's agent on the same host, and takes
 * them back when that one's connection closes.
 *
 *   borrow {pids} -> loan {ranks: [{pid, ledger, tid, reason, core}]}
 *
 * The ledger is a path that opens it. The last three are for a rank that is held at its failure.
 * The same socket takes the request of hosted_debugger.h. */
#pragma once

#include "common/model/json_fields.h"
#include "node/watch/job_reader.h"

typedef struct RkHandoffs RkHandoffs;

/** @address is the value of RK_LINK_VARIABLE. Failing to listen there only means no loans. */
RkHandoffs *rk_handoffs_new(const char *address);
void rk_handoffs_free(RkHandoffs *handoffs);

/** Returns a descriptor that is readable when a debugger asks. */
int rk_handoffs_fd(const RkHandoffs *handoffs);

/** Says where the core goes of a failed rank that is too far gone for a debugger to attach. */
void rk_handoffs_set_core_path(RkHandoffs *handoffs, const char *path);

/**
 * Serves a debugger that asks. @is_exiting says that the inspector's dying process needs a core.
 * Returns whether that process has been handed over instead, and so is held no longer.
 */
bool rk_handoffs_serve(RkHandoffs *handoffs, RkJobReader *job_reader, bool is_exiting);

/** Takes back what debuggers have left. Returns whether one was here since the last call. */
bool rk_handoffs_review(RkHandoffs *handoffs, RkProcessTable *process_table);

/** Returns a connection to the agent of the run that holds @job, or -1. */
int rk_handoffs_connect(const RkJob *job);

/**
 * Asks the run that holds @job, if one does, for its ranks. Returns the "ranks" of the loan, or
 * NULL; it lasts until *@connection is closed.
 */
json_t *rk_borrow(const RkJob *job, int *connection);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkHandoffs, rk_handoffs_free)
