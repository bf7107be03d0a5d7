/* from_exception.h: the verdict when a Python rank has raised an exception that nothing caught. */
#pragma once

#include "common/model/report.h"

/** Returns the traceback of the job's first such exception, or NULL. */
const RkStack *rk_report_find_exception(const RkReport *report);

/** Returns the failure that @traceback stands for. */
RkFailure rk_failure_from_exception(const RkStack *traceback);

/** Takes @verdict on a hang, which may be NULL, and returns it or one that blames the exception. */
RkVerdict *rk_verdict_blame_exception(RkVerdict *verdict, const RkReport *report);

/**
 * Takes the @verdict on a failure, and returns it; or if the exception only says that a peer has
 * gone, one that blames the ranks that left.
 */
RkVerdict *rk_verdict_blame_leavers(RkVerdict *verdict, const RkReport *report);
