/* envelopes.h: what the peers, tags and communicators in a report add to its positions. */
#pragma once

#include "front_end/verdict/positions.h"

typedef struct RkEnvelopeIndex RkEnvelopeIndex;

/** @report and its @positions must outlive the result. Ranks that move are left out. */
RkEnvelopeIndex *rk_envelope_index_new(const RkReport *report, const GPtrArray *positions);
void rk_envelope_index_free(RkEnvelopeIndex *index);

/** Returns the ranks that @ranks wait for, or NULL unless all of those are known. */
RkRankSet *rk_envelope_index_peers(const RkEnvelopeIndex *index, const RkRankSet *ranks);

/** Tests whether @ranks are all in plain sends, receives and probes, of which no two match. */
bool rk_envelope_index_rules_out_match(const RkEnvelopeIndex *index, const RkRankSet *ranks);

/**
 * Groups @ranks, which are in one position, by texts such as " for rank 4 (tag 7, MPI_COMM_WORLD)".
 * The text is empty where nothing is known. Many different ones become one summary.
 */
RkLabels *rk_envelope_index_describe(const RkEnvelopeIndex *index, const RkPosition *position,
                                     const RkRankSet *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkEnvelopeIndex, rk_envelope_index_free)
