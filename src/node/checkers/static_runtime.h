/* static_runtime.h: finds a GPU runtime that is linked into a program or library, and plans the
 * patches by which gpu-api sees its calls (rank_interface/gpu_patch_plan.h). */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** Returns why the calls of the runtime within the file @path cannot be seen, with the remedy; or
 * NULL if they can, or it has none. Interned. */
const char *rk_static_runtime_find_obstacle(const char *path);

/** Answers the RkGpuPatchPlan in the file @fd. */
bool rk_static_runtime_answer(int fd, GError **error);
