/* culprit_variables.h: adds the variables of a verdict's culprits to the report. Culprits are known
 * only after judging, so they alone are sampled once more, with their locals. */
#pragma once

#include "common/model/report.h"
#include "common/protocol/stacks_request.h"

/**
 * Drops from @report the variables of ranks that its verdict does not blame, and of all but a few
 * culprits. Then changes @request, which gave @report, into the one for that sample. Its ranks are
 * replaced by a set that the caller owns, which is returned; or NULL is, if no culprit lacks its
 * variables.
 */
RkRankSet *rk_culprit_variables_prepare(RkReport *report, RkStacksRequest *request);

/** Adds to @report the variables of its culprits' frames in @sample, which may be NULL. */
void rk_culprit_variables_add(RkReport *report, const RkReport *sample);
