/* run_ops.h: how a back end is told to resume, interrupt and release inferiors. */
#pragma once

#include "node/backend/backend.h"

struct RkRunOps {
};
