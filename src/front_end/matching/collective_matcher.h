/* collective_matcher.h: a job's communicators, windows and files: which calls on one are the same
 * collective, and whether a transfer stays within its target's window. */
#pragma once

#include "front_end/matching/traced_job.h"

GHashTable *rk_contexts_new(void);
GHashTable *rk_memberships_new(void);

/* Each of these takes a record of @rank's, which has @bytes. One that makes no sense is ignored. */
void rk_contexts_join(RkTracedRank *rank, const RkTraceContext *record, size_t bytes);
void rk_contexts_leave(RkTracedRank *rank, uint64_t id);
void rk_contexts_add_window(RkTracedRank *rank, const RkTraceWindow *record,
                            const RkCallSite *site);
void rk_contexts_add_access(RkTracedRank *rank, const RkTraceAccess *record,
                            const RkCallSite *site);

/** Gives @op its round, or settles it. */
void rk_collective_matcher_post(RkTracedOp *op, const RkTraceCollective *record, size_t bytes);

/** After the job: judges the rounds to which not all have come. */
void rk_collective_matcher_finish(RkTracedJob *job);
