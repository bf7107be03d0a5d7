/* log_folder.h: makes one report of a folder of checkers' logs, Rankle's or the user's own. */
#pragma once

#include "common/model/report.h"

/**
 * Reads the logs in @folder one after another. What is missing or cannot be read becomes the
 * report's unreached ranks. @suppressions is as in suppressions.h, or NULL. If @rules is not NULL,
 * the suppressions that Valgrind has generated are appended to it.
 *
 * Returns: NULL if nothing in it comes from a check.
 */
RkReport *rk_log_folder_merge(const char *folder, const GPtrArray *suppressions, GString *rules,
                              GError **error);

/** Returns the report of the job's output in the file @path; NULL if no checker's lines are in it.
 */
RkReport *rk_log_read_output(const char *path);

/** Returns the paths of the logs and records in @folder, including logs that are damaged. */
char **rk_log_folder_list_inputs(const char *folder);
