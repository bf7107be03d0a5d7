/* report_json.h: the report's JSON form, as docs/reference/report.md defines it. */
#pragma once

#include "common/model/json_fields.h"
#include "common/model/report.h"

json_t *rk_report_to_json(const RkReport *report);

/** Returns the report in @json, or NULL with RK_ERROR_FORMAT. Unknown keys are ignored. */
RkReport *rk_report_from_json(const json_t *json, GError **error);

/**
 * These two read a report in pieces, into a new @report. The first takes an element of the list
 * @key, and the second the document, whose lists then lack those. Both fail as above.
 */
bool rk_report_read_element(RkReport *report, const char *key, const json_t *element,
                            GError **error);
bool rk_report_read_json(RkReport *report, const json_t *json, GError **error);

/** Drops the elements that were read for @key. Of a key that is given twice, the last counts. */
void rk_report_forget_list(RkReport *report, const char *key);
