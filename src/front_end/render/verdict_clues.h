/* verdict_clues.h: adds to a report's verdict what its clues say. */
#pragma once

#include "common/model/rank_state.h"
#include "common/model/report.h"

/**
 * Gives the verdict on a failure its cause. The verdict on a failure or a hang also gets an error
 * that an MPI call had returned earlier. @ranks has @size entries, and may be NULL.
 */
void rk_verdict_add_clues(RkReport *report, const RkRankState *ranks, uint32_t size);
