/* group_symptoms.h: tells the failures that only follow from another rank's absence or mistake: a
 * timeout, a watchdog's abort, a lost connection. The records decide, and not an error's text. */
#pragma once

#include "common/model/report.h"

/**
 * Takes such failures out of @report if a rank has failed for a reason of its own. Returns whether
 * those that are left are all symptoms.
 */
bool rk_failures_weed_symptoms(RkReport *report);

/** If a rank has timed out while it made a group, returns the ranks that had not come to make it.
 * Otherwise the result is empty. */
RkRankSet *rk_report_find_absent_from_setup(const RkReport *report);
