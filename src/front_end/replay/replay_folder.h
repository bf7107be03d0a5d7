/* replay_folder.h: the private folder into which a replayed rank's files go. */
#pragma once

#include <glib.h>

/** Makes one among the temporary files, and returns its path. */
char *rk_replay_folder_new(GError **error);

/** Removes those folders in and at @path that hold no file, and frees @path, which may be NULL. */
void rk_replay_folder_free(char *path);

/** Makes a folder in @path for one start of the rank, and returns it. The first is named "1". */
char *rk_replay_folder_begin_run(const char *path, GError **error);
