/* run_files.h: the folder that each run of `rankle compare` works in, and the files that it writes.
 */
#pragma once

#include "front_end/session/app.h"

typedef struct {
    char *log; /* The path of its log of writes (common/rank_interface/write_log.h), or NULL. */
} RkRunFiles;

/**
 * Makes @plan run in @folder, which is made if need be, or with NULL in the current one; and makes
 * it log the files that it writes. A program such as "./app" that is only in the current folder is
 * still found.
 */
bool rk_run_files_prepare(RkRunFiles *files, RkLaunchPlan *plan, const char *folder,
                          GError **error);
void rk_run_files_clear(RkRunFiles *files);

/** Returns a clause on the files that both runs have written, or NULL if there are none.
 */
char *rk_run_files_describe_clash(const RkRunFiles *ours, const RkRunFiles *theirs);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkRunFiles, rk_run_files_clear)
