/* value_ops.h: how a back end is told to evaluate expressions and read memory. */
#pragma once

#include "node/backend/backend.h"

struct RkValueOps {
};
