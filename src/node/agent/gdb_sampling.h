/* gdb_sampling.h: lets the job reader sample ranks that gdb traces, and so nobody else can pause.
 */
#pragma once

#include "node/agent/debug_state.h"

/** Makes @job_reader copy threads and GPU stacks through the gdbs of @state. */
void rk_job_reader_use_gdbs(RkJobReader *job_reader, RkDebugState *state);
