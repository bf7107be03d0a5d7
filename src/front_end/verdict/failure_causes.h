/* failure_causes.h: corrects a report's failures by what its stacks show. */
#pragma once

#include "common/model/report.h"

/**
 * Names the deed behind an abort or exit. A GPU's fault or Python's uncaught exception replaces the
 * failures that follow from it. So does the deed of a rank that was ending the job through MPI
 * while ranks were killed. @report must have a failure.
 */
void rk_failures_find_causes(RkReport *report);

/** Tests whether @failure came from outside the process. */
bool rk_failure_is_kill(const RkFailure *failure);
