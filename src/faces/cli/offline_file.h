/* offline_file.h: the file of `rankle debug -o`. Whenever Rankle is killed, it is a whole page. */
#pragma once

#include "common/base/task.h"

typedef struct RkOfflineFile RkOfflineFile;

/** Returns the page as it is now. It must not wait. */
typedef char *RkOfflineRender(void *data);

/**
 * Writes the first page to @path. Fails if that is one of @inputs, or cannot be written. A page
 * that is there already is kept as PATH.~1~ or the like.
 */
RkOfflineFile *rk_offline_file_new(const char *path, const char *const *inputs,
                                   RkOfflineRender *render, void *data, GError **error);
void rk_offline_file_free(RkOfflineFile *file);

/** Has a task write the page again in a moment. */
void rk_offline_file_touch(RkOfflineFile *file);

/** Writes it now. */
bool rk_offline_file_write(RkOfflineFile *file, GError **error);
