/* run_folder.h: the private folder that a run's reports and cores go into. */
#pragma once

#include "model/report.h"

typedef struct {
    char *path; /* As the user gave it. NULL until a default one has been needed. */
    uint32_t n_reports;
} RkRunFolder;

/** Makes the folder @path, or with NULL leaves that until there is something to save. */
bool rk_run_folder_init(RkRunFolder *folder, const char *path, GError **error);
void rk_run_folder_clear(RkRunFolder *folder);

/** Makes the default folder, if there is none yet. */
bool rk_run_folder_make(RkRunFolder *folder, GError **error);

/** Writes the private file @name, whole or not at all. */
bool rk_run_folder_write(const RkRunFolder *folder, const char *name, const char *text,
                         GError **error);

/** Moves the last report aside as report.N.json. Call it before saving one on another incident. */
void rk_run_folder_begin_report(RkRunFolder *folder);

/** Writes report.json, report.html and stacks.dot, each whole or not at all. */
bool rk_run_folder_save(RkRunFolder *folder, const RkReport *report, GError **error);

/** Returns the absolute path for the core of @rank, once a report has been saved. */
char *rk_run_folder_core_path(const RkRunFolder *folder, uint32_t rank);
