/* made_up_job.h: the nodes of a job like bench/programs/hung.c, of any size. They answer the front
 * end's requests with the agent's own tracker and packing, from ledgers that are made up. */
#pragma once

#include "common/model/report.h"
#include "common/protocol/message.h"

typedef struct {
    const RkReport *real; /* Of the same hang with a few ranks. It supplies the stacks. */
    uint32_t n_nodes, per_node;
    bool is_block;
    bool skips;          /* It hangs as `hung skip` does, and not as `hung ring`. */
    int64_t hangs_at_us; /* Until this time on the front end's clock, all ranks make progress. */
} JobShape;

typedef struct MadeUpJob MadeUpJob;

/** The rank that leaves out a collective. */
uint32_t job_shape_odd_rank(const JobShape *shape);

MadeUpJob *made_up_job_new(const JobShape *shape);

/** Returns the reply of @node to @request. */
RkMessage *made_up_job_answer(MadeUpJob *job, uint32_t node, RkMessage *request);
