/* failure_causes.h: corrects a report's failures by what its stacks show. */
#pragma once

#include "common/model/report.h"

/**
 * Finds what led to an abort or exit, such as a failed assertion. A GPU fault or an uncaught Python
 * exception replaces the failures that follow from it. So does a rank's MPI_Abort or fatal MPI
 * error, if other ranks were killed meanwhile. @report must have a failure.
 */
void rk_failures_find_causes(RkReport *report);

/** Tests whether @failure came from outside the process. */
bool rk_failure_is_kill(const RkFailure *failure);
