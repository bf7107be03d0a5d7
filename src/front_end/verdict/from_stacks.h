/* from_stacks.h: the verdict that stacks alone allow. They show which call a rank is in, and at
 * best its peer, but not which messages are under way; so it is never more than likely. */
#pragma once

#include "common/model/report.h"

/** Returns NULL for a lone rank outside MPI, or if none was read. */
RkVerdict *rk_verdict_from_stacks(const RkReport *report);
