/* standstill.h: judges whether the ranks of a running job can still go on. Unlike the replay, it
 * asks what the real MPI may yet do. */
#pragma once

#include "front_end/matching/traced_job.h"

/** From the least to the most certain. */
typedef enum {
    RK_STANDSTILL_NONE,   /* A rank is outside MPI, or all that it waits for is under way. */
    RK_STANDSTILL_LIKELY, /* Each rank waits, but a thread, a callback or MPI may end that. */
    RK_STANDSTILL_PROVEN, /* Provided that MPI has had time to buffer what it can. */
} RkStandstill;

/** Sets @bytes to the size of all that the ranks wait for. */
RkStandstill rk_standstill_judge(const RkTracedJob *job, double *bytes);

/** Notes where each rank of @job is stuck, once the proof is complete. */
void rk_standstill_note(RkTracedJob *job);

/** After all other judging: reports those places, unless another finding explains the deadlock. */
void rk_standstill_finish(RkTracedJob *job);
