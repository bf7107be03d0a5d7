/* rank_variables.h: the convenience variables that the ranks have, for completion, for saving and
 * for the next run. */
#pragma once

#include "front_end/session/session.h"

typedef struct {
    char *name, *value; /* With its "$"; as gdb prints it in C. */
    RkSelection *ranks;
} RkRankVariable;

/** Returns an RkRankVariable for each name and value among @ranks, also if they have ended. */
GPtrArray *rk_rank_variables_list(RkSession *session, const RkSelection *ranks);

/**
 * Returns the commands that would give other gdbs the user's variables of @ranks, as a list for
 * kept_settings.h. That is possible for numbers and strings; @notes is told of the others.
 */
GPtrArray *rk_rank_variables_export(RkSession *session, const RkSelection *ranks, RkAnswers *notes);
