/* from_chains.h: extends a verdict on ranks to the thread or child process that holds each one
 * up. */
#pragma once

#include "common/model/report.h"

/** Takes @verdict, which may be NULL, and returns it or a better one. */
RkVerdict *rk_verdict_follow_chains(RkVerdict *verdict, const RkReport *report);
