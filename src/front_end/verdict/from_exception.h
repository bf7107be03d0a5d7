/* from_exception.h: finds the Python exception that nothing caught. */
#pragma once

#include "common/model/report.h"

/** Returns the traceback of the job's first such exception, or NULL. */
const RkStack *rk_report_find_exception(const RkReport *report);

/** Returns the failure that @traceback stands for. */
RkFailure rk_failure_from_exception(const RkStack *traceback);

/** Returns the ranks that have left the job, if that exception only says that a peer has gone. */
RkRankSet *rk_report_find_leavers(const RkReport *report);
