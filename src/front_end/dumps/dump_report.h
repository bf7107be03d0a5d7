/* dump_report.h: the report on a job of which only the flight recorder's dumps are left. */
#pragma once

#include "common/model/report.h"

/** Reads the dumps at @paths, and judges the job. A rank without one is listed as unreached. */
RkReport *rk_report_from_dumps(const GPtrArray *paths, GError **error);
