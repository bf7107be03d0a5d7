/* folder.h: this process's files in the folder of dumps; see rank_interface/gpu_folder.h. All of it
 * may be called from a signal's handler, once the folder's path is known. */
#pragma once

#include "common/rank_interface/gpu_folder.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char text[256];
} RkPath;

/** Returns the value of the variable @name in the real environment, or NULL. */
char *rk_environment_find(const char *name);

/** Returns the folder's path with a slash at its end, or "" outside a run. */
const char *rk_folder_path(void);

/** Returns @start, @number and @end as one path. */
RkPath rk_path_make(const char *start, long number, const char *end);

/** Tests whether the file @name, without a folder, is a dump of this process's. */
bool rk_folder_is_own_dump(const char *name);

/** Returns whether @test holds for the name of any entry of the folder @path. */
bool rk_folder_has_entry(const char *path, bool (*test)(int folder, const char *name));
