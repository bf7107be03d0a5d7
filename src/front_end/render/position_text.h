/* position_text.h: words for where ranks are. */
#pragma once

#include "front_end/verdict/positions.h"

/** Returns "waits in MPI_Recv", "is outside MPI, in settle" or the like, to follow the ranks.
 * @library is the one that other ranks are in, or NULL. */
char *rk_position_describe(const RkPosition *position, const char *library);

/** Returns " at halo.c:31", " in exchange" or "", to follow a verb. */
char *rk_place_phrase(const RkFrame *place);

/** Returns @singular for one rank and @plural for more. */
const char *rk_agree(const RkRankSet *ranks, const char *singular, const char *plural);
