/* dead_threads.h: what a Python thread that an exception has ended means for a finished verdict.
 * The process lives on, so such an exception is never a failure by itself. */
#pragma once

#include "common/model/report.h"

/** Returns the traceback of such a thread, a culprit's if there is one; or NULL. */
const RkStack *rk_report_find_dead_thread(const RkReport *report);

/** Returns the cause that @traceback is of @report's verdict, or NULL if it may well be unrelated.
 */
RkCause *rk_dead_thread_cause_new(const RkReport *report, const RkStack *traceback);
