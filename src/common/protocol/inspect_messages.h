/* inspect_messages.h: requests and answers about frames, threads, source files and GPU kernels. */
#pragma once

#include "common/model/schema.h"

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_inspect_answers[];
