/* inspect_ops.h: how a back end is told to list frames, threads and libraries. */
#pragma once

#include "node/backend/backend.h"

struct RkInspectOps {
};
