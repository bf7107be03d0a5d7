/* verdict.h: gives a report its outcome and verdict. */
#pragma once

#include "common/model/report.h"

/** Sorts @report, and concludes from its failures if it has any, else from its stacks. */
void rk_report_conclude(RkReport *report);

/** The same for a report with a failure. Takes @waits: who held up whom before it, or NULL. */
void rk_report_conclude_failure(RkReport *report, RkVerdict *waits);

/** Adds a @failure that came after the concluded @report's own. */
void rk_report_add_later_failure(RkReport *report, const RkFailure *failure);

/** Makes the concluded @report one on a job that has made no progress for @quiet_us. */
void rk_report_conclude_standstill(RkReport *report, int64_t quiet_us, bool in_mpi);

/**
 * Takes @verdict on which rank waits for which; it may be NULL. Returns it, or a verdict that also
 * names the thread, lock or exception inside those ranks.
 */
RkVerdict *rk_verdict_deepen(RkVerdict *verdict, const RkReport *report);
