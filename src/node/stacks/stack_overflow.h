/* stack_overflow.h: recognises a fault that came from running off the end of a stack. */
#pragma once

#include "common/model/failure.h"
#include "node/stacks/fault_log.h"

/**
 * Corrects @failure if @fault is a stack overflow. @snapshot is from a core file, or of a live
 * process whose faulting thread is stopped.
 */
void rk_failure_explain_overflow(RkFailure *failure, const RkFault *fault, RkModuleCache *modules,
                                 const RkSnapshot *snapshot);
