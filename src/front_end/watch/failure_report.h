/* failure_report.h: makes one node's failure event into a report on the whole job. */
#pragma once

#include "front_end/watch/watch.h"

/**
 * Reads the job's other nodes while the failed rank is held. Failures that those have announced
 * meanwhile count as simultaneous, and a kill among them as the consequence of any other.
 *
 * Returns: the concluded report, or NULL if @event is damaged. If the job had failed before, it has
 * nothing but the failure, marked as later.
 */
RkReport *rk_read_failure(RkWatch *watch, RkNode *node, const RkFailureEvent *event);
