/* breakpoint_ops.h: how a back end is told to insert and remove breakpoints. */
#pragma once

#include "node/backend/backend.h"

struct RkBreakpointOps {
};
