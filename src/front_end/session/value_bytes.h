/* value_bytes.h: a value in the memory of stopped ranks, to be read as raw bytes. */
#pragma once

#include "front_end/compare/distributed_array.h"
#include "front_end/session/app.h"

/** Returns an RkRankValue for each of @ranks, in their order. Fails unless all have the value. */
GArray *rk_rank_values_fetch(RkApp *app, const RkRankSet *ranks, const char *expression,
                             GError **error);

/** Returns how to read the memory of @app, of whose values @first is one. */
RkRankReader rk_rank_values_reader(RkApp *app, const RkRankValue *first);
