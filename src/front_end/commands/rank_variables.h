/* rank_variables.h: the convenience variables that the ranks have, for saving and completion. */
#pragma once

#include "front_end/commands/invocation.h"

typedef struct {
    char *name, *value; /* With its "$"; as gdb prints it. */
    RkSelection *ranks;
} RkRankVariable;

/** Returns an RkRankVariable for each name and value among those of @ranks that are live. */
GPtrArray *rk_rank_variables_list(RkSession *session, const RkSelection *ranks);
