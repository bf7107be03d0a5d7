/* from_failure.h: the verdict on a job in which a rank failed. */
#pragma once

#include "model/report.h"

/** @report must have a failure. */
RkVerdict *rk_verdict_from_failure(const RkReport *report);
