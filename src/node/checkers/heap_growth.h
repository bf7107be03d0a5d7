/* heap_growth.h: tells a site that keeps growing from one that builds a program's data.
 *
 * The difference is that the first does not stop. In a run of less than a second that says little,
 * so there it takes more evidence. docs/reference/check-heap.md has the rules. */
#pragma once

#include "node/checkers/heap_records.h"

/** What is known of how a process has ended. */
typedef struct {
    bool has_succeeded; /* It is a rank, and no child, and its job has succeeded. */
    bool has_run_out;   /* It was probably killed for memory, or has failed for lack of it. */
    int64_t unseen_us;  /* From its last log to the end of the job, if it was killed. */
    int64_t live_bytes; /* Of its whole heap. */
} RkHeapEnding;

/** Returns whether @site has grown, and if so sets @facts. */
bool rk_heap_growth_judge(const RkHeapSiteRecord *site, const RkHeapEnding *ending,
                          RkHeapFacts *facts);
