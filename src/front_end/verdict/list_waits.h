/* list_waits.h: the pending messages and the wait-for edges, as a report lists them. */
#pragma once

#include "common/model/report.h"
#include "front_end/verdict/mpi_waits.h"

/** Replaces @report's pending messages and wait-for edges. */
void rk_list_waits(const RkMpiWaits *waits, RkReport *report);
