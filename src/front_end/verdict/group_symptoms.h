/* group_symptoms.h: tells the failures that only follow from another rank's absence or mistake: a
 * timeout, a watchdog's abort, a lost connection. The records decide, and not an error's text. */
#pragma once

#include "common/model/report.h"

/**
 * Takes such failures out of @report if a rank has failed for a reason of its own. Returns whether
 * those that are left are all symptoms.
 */
bool rk_failures_weed_symptoms(RkReport *report);
