/* launch_line.h: how a job was started, as a report tells it. */
#pragma once

#include "common/model/report.h"

#include <sys/types.h>

/**
 * Returns @words as one interned line, quoted for a shell. Reports get shared, so what may be a
 * secret is hidden. A line that is too long ends in a note that it is cut.
 */
const char *rk_launch_line_format(const char *const *words);

/**
 * Fills @origin for the job of the rank @pid, whose memory must not be locked. It gets the
 * launcher's line if the rank descends from that, and otherwise the rank's own.
 */
void rk_report_origin_find(RkReportOrigin *origin, pid_t pid, bool has_launcher);
