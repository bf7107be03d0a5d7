/* rules.h: what counts as a mistake in a call of the runtime.
 *
 * The records of blocks only raise a suspicion, since memory also comes and goes by calls that are
 * not in calls.h. Before a mistake is logged, the runtime is asked about the pointer. */
#pragma once

#include "rank/gpu_api/blocks.h"
#include "rank/gpu_api/functions.h"

/** What the rules keep from the start of a call to its end. */
typedef struct {
    RkGpuCall call;
    RkBlock freeing; /* The block that the call is to free, if that has a size. */

    /* A freed block that the call uses, where the runtime cannot say whether its addresses have
     * been handed out again. It is a mistake only if the call fails. */
    RkBlock suspect;
    uintptr_t suspect_address;
    const char *suspect_verb; /* NULL if the call frees it. */
} RkJudgedCall;

/** Judges the arguments, before the runtime can crash on them. */
void rk_rules_enter(RkJudgedCall *judged);

/** Judges the @status, and notes what the call has done. Returns whether it has allocated. */
bool rk_rules_leave(RkJudgedCall *judged, int status);
