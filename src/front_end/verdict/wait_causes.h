/* wait_causes.h: recognises the common mistakes behind a hang. */
#pragma once

#include "front_end/verdict/wait_blame.h"

/** A mistake, with both its sides. All NULL if none was recognised. */
typedef struct {
    char *sentence; /* Begins in lower case, and has no full stop. */
    const char *advice;
} RkMistake;

RkMistake rk_cause_find(const RkMpiWaits *waits, const RkBlame *blame);
