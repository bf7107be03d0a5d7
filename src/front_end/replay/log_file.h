/* log_file.h: finds the logs of `rankle record`, and reads what they say of their ranks. */
#pragma once

#include "common/rank_interface/replay_log.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    RkLogHeader header; /* Its names end in a zero byte. */
    uint64_t length;
    RkLogStart start;
    char *program, *folder, *host;
    char **arguments, **variables;
} RkLogFile;

/** Returns the paths of the logs in @folder, by rank and then by age. */
GPtrArray *rk_log_file_list(const char *folder);

/** Returns the rank that the name of the log @path gives, or RK_NO_RANK. */
uint32_t rk_log_file_rank(const char *path);

/** Reads just the header, of a log that may be growing. Returns false if it has none yet. */
bool rk_log_file_read_header(const char *path, RkLogHeader *header);

/**
 * Reads the header and the first record, and checks the records that begin in the first
 * @checked_bytes. Fails with RK_ERROR_FORMAT if the log is damaged, cut short or of a later
 * version.
 */
RkLogFile *rk_log_file_open(const char *path, uint64_t checked_bytes, GError **error);
void rk_log_file_free(RkLogFile *log);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLogFile, rk_log_file_free)
