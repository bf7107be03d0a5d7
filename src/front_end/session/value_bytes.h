/* value_bytes.h: a value in the memory of stopped ranks, to be read as raw bytes. */
#pragma once

#include "common/protocol/value_messages.h"
#include "front_end/compare/distributed_array.h"
#include "front_end/session/selection.h"

/** Returns an RkRankValue for each of @ranks that has the value, in their order. Adds the others'
 * answers to @refusals. */
GArray *rk_rank_values_fetch_some(RkApp *app, const RkRankSet *ranks, RkShapeRequest request,
                                  RkAnswers *refusals);

/** The same in the threads of @part, but fails unless each rank has the value in just one. */
GArray *rk_rank_values_fetch(const RkAppRanks *part, RkShapeRequest request, GError **error);

/** Returns how to read the memory of @app, of whose values @first is one. */
RkRankReader rk_rank_values_reader(RkApp *app, const RkRankValue *first);
