/* job_clues.h: the clues to a failure that are not in its threads' stacks. */
#pragma once

#include "node/stacks/stack_reader.h"
#include "node/watch/exit_cause.h"

/**
 * Adds to @report what is wrong with the buffers of @process's pending messages. If the process is
 * dying of @cause, which is otherwise NULL, it also adds its living requests and its mapped file.
 */
void rk_job_clues_add(RkStackReader *stack_reader, const RkWatched *process,
                      const RkExitCause *cause, RkReport *report);
