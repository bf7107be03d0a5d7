/* write_log.h: the log in which librankle-writes.so lists the files that a run opens for writing.
 *
 * `rankle compare` makes one log for each run. An entry is "TIME PATH" and a NUL. PATH is absolute.
 * TIME is when the file was last modified before it was opened, in nanoseconds, or 0 if the run has
 * created, emptied or replaced it. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#define RK_WRITE_LOG_VARIABLE "RANKLE_WRITE_LOG"

static inline int64_t rk_write_log_time(const struct stat *file)
{
    return (int64_t)file->st_mtim.tv_sec * 1000000000 + file->st_mtim.tv_nsec;
}
