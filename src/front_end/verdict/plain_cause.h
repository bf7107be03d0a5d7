/* plain_cause.h: the cause of a verdict in which no finder has recognised a mistake. It says only
 * where the waits end. */
#pragma once

#include "front_end/verdict/judgement.h"

/** The facts of such a cause. */
typedef struct {
    RkRankSet *ranks;   /* At which the waits end, or that are the odd ones. */
    RkRankSet *waiting; /* For those; or in a cycle, for each other. */
    const char *host;   /* That is lost. */
    const char *exception;
    const char *signal; /* At which a debugger has stopped @ranks. */
} RkPlainCause;

extern const RkSchema rk_plain_cause_schema;

RkCause *rk_plain_cause_new(const RkJudgement *judgement);
