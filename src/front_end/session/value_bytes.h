/* value_bytes.h: a value in the memory of stopped ranks, to be read as raw bytes. */
#pragma once

#include "front_end/compare/distributed_array.h"
#include "front_end/session/app.h"

/** Returns an RkPiece for each of @ranks, in their order. Fails unless all have the value. */
GArray *rk_pieces_fetch(RkApp *app, const RkRankSet *ranks, const char *expression, GError **error);

RkPieceReader rk_pieces_reader(RkApp *app, const RkPiece *first);
