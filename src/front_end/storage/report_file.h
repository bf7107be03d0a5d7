/* report_file.h: reads a saved report, of any size. */
#pragma once

#include "common/model/report.h"

/**
 * Returns the report in the file @path, which the user calls @name. Sets *@copy, unless @copy is
 * NULL, to its JSON as Rankle would write it, with the keys that a later Rankle may have added.
 * On failure *@is_other_text, unless NULL, says whether the file could be read and is not JSON.
 */
RkReport *rk_report_file_read(const char *path, const char *name, char **copy, bool *is_other_text,
                              GError **error);
