/* failure_verdict.h: the verdict on a job in which a rank has failed. */
#pragma once

#include "common/model/report.h"

/** @waits, which may be NULL, says who held up whom. It is used if the whole job was ended. */
RkVerdict *rk_verdict_from_failure(const RkReport *report, const RkVerdict *waits);
