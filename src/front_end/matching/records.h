/* records.h: applies one record of a rank's trace to its job. */
#pragma once

#include "front_end/matching/traced_job.h"
#include "front_end/matching/variable_judge.h"

/** What all the traces of one launch share. */
typedef struct {
    const RkRankSet *checked; /* NULL for all. */
    GPtrArray *jobs;          /* RkTracedJob */
    GHashTable *sites;        /* From a site's record, as GBytes, to its RkCallSite. */
    RkVariableJudge *variables;
} RkTracedLaunch;

/** A record that makes no sense is ignored, since the program may have overwritten anything. */
void rk_records_apply(RkTracedLaunch *launch, RkTracedRank *rank, RkTraceHeader header,
                      const void *body, size_t bytes);

/** Stops matching the calls of @rank. */
void rk_records_note_gap(RkTracedRank *rank, RkTraceGap gap);
