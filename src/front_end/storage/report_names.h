/* report_names.h: the names of the files in a folder that several reports share.
 *
 * Reports are numbered from 1. The files of the newest have plain names, such as report.json,
 * core.rank3 and logs. Those of report N become report.N.json, core.N.rank3 and logs.N when a newer
 * report is added. Whoever changes names must hold the folder's lock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RK_REPORT_JSON "report.json"
#define RK_REPORT_HTML "report.html"
#define RK_REPORT_DOT "stacks.dot"
#define RK_REPORT_SARIF "report.sarif"
#define RK_REPORT_LOGS "logs"

/** Stands for the number where a file has its plain name. */
#define RK_UNNUMBERED 0

/** Returns the path that the file with the plain @name has for report @number. */
char *rk_report_path(const char *folder, const char *name, uint32_t number);

/** Returns the highest N of any report.N.json, or 0. */
uint32_t rk_report_last_number(const char *folder);

/** Renames what is at @path, if anything, to PATH.~1~ or the next such name that is free. */
bool rk_report_back_up(const char *path, GError **error);

/**
 * Gives the newest report's files, if there are any, their numbered names. report.json keeps its
 * plain name as well, so that a reader always finds one: the caller must replace or remove it. With
 * @keeps_core_names, the cores' plain names stay as symbolic links.
 *
 * Returns: the number of the next report, or 0 on failure.
 */
uint32_t rk_report_retire_newest(const char *folder, bool keeps_core_names, GError **error);

/**
 * Frees the plain @name of a file of suppressions for report @number. Scripts pass such a file to
 * later checks, so it keeps its plain name until a check has a new one.
 */
bool rk_report_retire_suppressions(const char *folder, const char *name, uint32_t number,
                                   GError **error);

/** Removes from @paths, the core files in @folder, all but those of its last report that has any.
 */
void rk_report_keep_newest_cores(const char *folder, GPtrArray *paths);
