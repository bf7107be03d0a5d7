/* job_rounds.h: the node's side of a round. Reads each job's progress, and keeps the ledgers until
 * the next round in case the front end asks for them. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "node/stacks/stack_reader.h"
#include "node/watch/process_table.h"

typedef struct RkJobRounds RkJobRounds;

RkJobRounds *rk_job_rounds_new(void);
void rk_job_rounds_free(RkJobRounds *rounds);

/** Reads those of the RkWatchedJob in @jobs that are alive. The caller clears the reply. */
RkRoundReply rk_job_rounds_take(RkJobRounds *rounds, const GPtrArray *jobs,
                                const RkRoundRequest *request, RkStackReader *reader);

/** Answers @request on @job; @reader names the call sites. The caller clears the reply. */
RkLedgersReply rk_job_rounds_answer(RkJobRounds *rounds, const RkWatchedJob *job,
                                    const RkLedgersRequest *request, RkStackReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJobRounds, rk_job_rounds_free)
