/* failure_causes.h: corrects a report's failures by what its stacks show. */
#pragma once

#include "model/report.h"

/**
 * Names the deed behind an abort or exit. Where ranks were killed while one of them was ending the
 * job through MPI, that one's deed replaces the kills.
 */
void rk_failures_find_causes(RkReport *report);

/** Tests whether @failure came from outside the process. */
bool rk_failure_is_kill(const RkFailure *failure);
