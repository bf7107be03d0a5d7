/* list_waits.h: the pending messages, as a report lists them. */
#pragma once

#include "common/model/report.h"
#include "front_end/verdict/mpi_waits.h"

/** Replaces @report's pending messages. */
void rk_list_pending(const RkMpiWaits *waits, RkReport *report);
