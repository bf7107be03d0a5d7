/* conclusion.h: gives a report its outcome and verdict. Every command concludes through this. */
#pragma once

#include "common/model/report.h"
#include "front_end/verdict/wait_history.h"

/**
 * Sorts @report, and concludes from its failures if it has any, else from who waits for whom. With
 * ledgers it also lists the pending messages and the wait-for edges. @history may be NULL.
 */
void rk_report_conclude(RkReport *report, const RkWaitHistory *history);

/** Adds a @failure that came after the concluded @report's own. */
void rk_report_add_later_failure(RkReport *report, const RkFailure *failure);
