/* cause_finders.h: recognises the mistake behind the waits that the judge has found at fault. */
#pragma once

#include "front_end/verdict/wait_blame.h"

/** What a finder may look at. */
typedef struct {
    const RkReport *report;
    const RkMpiWaits *waits;      /* Its size is 0 if no rank has recorded its MPI calls. */
    const RkRankThreads *threads; /* By rank, for the ranks of @waits. */
    const RkBlame *blame;
    const RkGroupWaits *group_waits; /* Or NULL. */
} RkCauseSearch;

/** Returns a new cause, or NULL if @search does not show this finder's mistake. */
typedef RkCause *(*RkCauseFinder)(const RkCauseSearch *search);

/** Returns the cause of the first finder that has one, or NULL. */
RkCause *rk_find_cause(const RkCauseSearch *search);
