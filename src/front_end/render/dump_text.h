/* dump_text.h: the verdicts on a flight recorder's dumps that show no hang. */
#pragma once

#include "common/model/verdict.h"

typedef enum {
    RK_DUMPS_AT_REST,      /* No operation was pending. */
    RK_DUMPS_IN_FLIGHT,    /* Those that were had only just been enqueued. */
    RK_DUMPS_INCOMPARABLE, /* They wait only for ranks whose dumps are out of date. */
} RkDumpFinding;

/** Returns the verdict that replaces @waits, which may be NULL. The dumps of the ranks @read were
 * used. */
RkVerdict *rk_dumps_word(RkDumpFinding finding, const RkVerdict *waits, const RkRankSet *read);
