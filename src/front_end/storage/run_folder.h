/* run_folder.h: the private folder that a run's reports and cores go into.
 *
 * Other runs may use the folder, also at the same time, and nothing of theirs is overwritten; see
 * report_names.h. "The current report" is this run's last, whatever its files are named by now. */
#pragma once

#include "common/model/report.h"

typedef struct {
    char *path; /* As the user gave it. NULL until a default one has been needed. */
    uint32_t n_reports;
    uint32_t number;   /* Of the current report in the folder; 0 until it is saved. */
    char *saved_json;  /* The JSON that this run saved last, by which it knows its own file. */
    GPtrArray *drafts; /* The current report's cores; NULL if there are none. */
} RkRunFolder;

/** What `rankle check` saves besides the report's usual files. */
typedef struct {
    const char *logs;           /* A folder within the run's, which is renamed. */
    const char *suppressions;   /* The text of suppressions.txt. */
    const char *valgrind_rules; /* The text of valgrind.supp, or NULL. */
    const char *const *inputs;  /* Paths of files that must stay as they are. */
} RkCheckFiles;

/** Makes the folder @path, or with NULL leaves that until there is something to save. */
bool rk_run_folder_init(RkRunFolder *folder, const char *path, GError **error);
void rk_run_folder_clear(RkRunFolder *folder);

/** Makes the default folder, if there is none yet. */
bool rk_run_folder_make(RkRunFolder *folder, GError **error);

/** Makes the next save add a report. Call it before saving one on another incident. */
void rk_run_folder_begin_report(RkRunFolder *folder);

/** Adds or rewrites the current report as JSON, HTML and DOT, each whole or not at all. */
bool rk_run_folder_save(RkRunFolder *folder, const RkReport *report, GError **error);

/** Adds the report of a check. */
bool rk_run_folder_save_check(RkRunFolder *folder, const RkReport *report,
                              const RkCheckFiles *check, GError **error);

/**
 * Returns an absolute path to which the core, or the GPU's dump, of @rank may be written, once a
 * report has been saved. The path is this run's alone, and lasts as long as the current report.
 */
char *rk_run_folder_core_path(RkRunFolder *folder, uint32_t rank, bool is_gpu_dump);

/** Gives the files that have been written to those paths their lasting names. */
bool rk_run_folder_publish_cores(RkRunFolder *folder, GError **error);

/** Returns a sentence that names the current report's file, or NULL if no other run has one here.
 */
char *rk_run_folder_identify_report(const RkRunFolder *folder);
