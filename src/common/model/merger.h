/* merger.h: merges the reports of many hosts as they arrive, in linear time.
 *
 * Adding each to one total would traverse that total's rank sets every time, and under round-robin
 * placement those have as many pieces as there are ranks. So the sets are joined once, at the end.
 */
#pragma once

#include "common/model/report.h"

/** Starts as zeros. */
typedef struct {
    RkReport *sum;
    GHashTable *deferred; /* From a rank set of the sum to a GPtrArray of those that it lacks. */
} RkMerger;

/** Takes @part. */
void rk_merger_add(RkMerger *merger, RkReport *part);

/** Returns the sum, or NULL if nothing was added; and empties @merger. */
RkReport *rk_merger_finish(RkMerger *merger);
