/* check.h: `rankle check`: runs a job with its ranks under a checker, and merges their logs. */
#pragma once

#include "common/model/report.h"

typedef struct {
    char *tool, *tool_args, *ranks, *folder, *program;
    char **suppressions; /* Paths, or NULL. */
    char **launch;
    void (*say)(const char *sentence); /* Tells the user something while the job runs. */
} RkCheckOptions;

typedef struct {
    RkReport *report;   /* NULL if the job was not started. */
    char *folder;       /* Where the report is, or NULL if it is not saved. */
    char *which_report; /* A sentence that names its file among other runs', or NULL. */
    int wait_status;    /* The launch's. */
} RkCheckResult;

/** The caller owns the result's parts. @error may be set even though there is a report. */
RkCheckResult rk_check(const RkCheckOptions *options, GError **error);
