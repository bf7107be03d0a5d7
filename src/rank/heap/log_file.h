/* log_file.h: writes the logs, which have a JSON object on each line; see node/checkers/heap_log.c.
 * Nothing here allocates, and so a signal handler can write too. */
#pragma once

#include "common/rank_interface/heap_layout.h"

#include <limits.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/** Too large for a signal handler's stack. */
typedef struct {
    int fd;
    bool has_failed;
    size_t used;
    char path[PATH_MAX], draft_path[PATH_MAX];
    char buffer[1 << 16];
} RkLogFile;

/** Names the logs of this @process. @stem is NULL unless `rankle check` has started the job. */
void rk_log_files_prepare(const char *stem, RkHeapProcess process);
void rk_log_files_note_fork(void);

bool rk_log_files_are_wanted(void);
RkHeapProcess rk_log_files_process(void);

/** Opens the log of errors to add to it. Then rk_log_file_close() must follow. */
void rk_log_file_open_errors(RkLogFile *file);

/** The same for the log of memory, which is replaced as a whole when it is closed. */
void rk_log_file_open_memory(RkLogFile *file);
void rk_log_file_close(RkLogFile *file);

/** Adds at most 400 bytes. */
void rk_log_file_put(RkLogFile *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Adds a comma, and the member @key with the frames of @site. */
void rk_log_file_put_site(RkLogFile *file, const char *key, uint32_t site);

#pragma GCC visibility pop
