/* stranded_ranks.h: tells whether the ranks that outlive a failed one can still do anything. */
#pragma once

#include "common/model/report.h"
#include "front_end/verdict/mpi_waits.h"

/**
 * Tests whether some of the @size @ranks have ended, and all the others wait in MPI for another
 * rank, with no thread or handler that could act; by the rules of deadlock_proof.h. The caller has
 * seen that no rank made progress for long before the stacks in @report were taken, nor since.
 */
bool rk_ranks_are_stranded(const RkRankState *ranks, uint32_t size, const RkReport *report);
