/* report_json.h: the report's JSON form, as docs/report.md defines it. */
#pragma once

#include "common/model/json_fields.h"
#include "common/model/report.h"

json_t *rk_report_to_json(const RkReport *report);

/** Returns the report in @json, or NULL with RK_ERROR_FORMAT. Unknown keys are ignored. */
RkReport *rk_report_from_json(const json_t *json, GError **error);
