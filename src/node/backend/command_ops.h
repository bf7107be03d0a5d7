/* command_ops.h: how a back end is told to run the user's own commands. */
#pragma once

#include "node/backend/backend.h"

struct RkCommandOps {
};
