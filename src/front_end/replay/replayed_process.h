/* replayed_process.h: `rankle replay-rank`, which a session launches in place of a job. */
#pragma once

#include <glib.h>

/**
 * Gives this process the recorded rank's surroundings, confines it to a new folder in @files, and
 * executes @program with librankle-replay.so. Returns only if that fails.
 */
void rk_replayed_process_become(const char *log_path, const char *program, const char *files,
                                GError **error);
