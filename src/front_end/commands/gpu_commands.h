/* gpu_commands.h: the commands for kernels and their threads. */
#pragma once

#include "front_end/commands/invocation.h"

/** Serves `info gpu WHAT`. */
bool rk_list_gpu(const RkInvocation *call, const char *what, GError **error);

/** Fails unless @index is NULL, or is written like 12 or (1,2,0). */
bool rk_check_gpu_index(const char *index, GError **error);
