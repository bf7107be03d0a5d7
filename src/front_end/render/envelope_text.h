/* envelope_text.h: words for the peers, tags and communicators that were read from stacks. */
#pragma once

#include "front_end/verdict/envelopes.h"

/**
 * Groups @ranks, which are in one position, by texts such as " for rank 4 (tag 7, MPI_COMM_WORLD)".
 * The text is empty where nothing is known. Many different ones become one summary.
 */
RkLabels *rk_envelope_index_describe(const RkEnvelopeIndex *index, const RkPosition *position,
                                     const RkRankSet *ranks);
