/* comparison_report.h: the report on a comparison of two runs. */
#pragma once

#include "front_end/session/lockstep.h"

/** Returns it for @lockstep, which has run, with the stacks of the ranks that differ. A report
 * interns its texts, so this is for the end of `rankle compare`, and not for the prompt. */
RkReport *rk_report_comparison(const RkLockstep *lockstep);
