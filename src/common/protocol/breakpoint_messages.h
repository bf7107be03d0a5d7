/* breakpoint_messages.h: requests and answers about breakpoints, watchpoints and tracepoints. */
#pragma once

#include "common/model/schema.h"

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_breakpoint_answers[];
