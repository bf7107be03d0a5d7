/* log_writes.h: logs the files that a program opens for writing, so that `rankle compare` can tell
 * when both runs write the same one. See common/rank_interface/write_log.h.
 *
 * Each function takes the result of a call, also of one that has failed, and returns it. */
#pragma once

#include <stdio.h>

int rk_log_descriptor(int fd);
FILE *rk_log_stream(FILE *stream);

/** @folder and @path are the new name. */
int rk_log_renamed(int result, int folder, const char *path);
