/* round_judge.h: compares the members' parts in one collective. */
#pragma once

#include "front_end/matching/traced_job.h"

/**
 * Blames each member that disagrees with more of the others than one of those does. Returns false
 * if they have not even made the same call.
 */
bool rk_round_judge(RkTracedJob *job, const RkRound *round);
