/* envelopes.h: what the peers, tags and communicators in a report add to its positions. */
#pragma once

#include "front_end/verdict/positions.h"

typedef struct {
    uint32_t size;
    const RkLabels *collectives;
    GHashTable *by_rank;
} RkEnvelopeIndex;

/** @report and its @positions must outlive the result. Ranks that move are left out. */
RkEnvelopeIndex *rk_envelope_index_new(const RkReport *report, const GPtrArray *positions);
void rk_envelope_index_free(RkEnvelopeIndex *index);

/** Returns the RkEnvelopes of the call at @rank's position, or NULL. */
const GPtrArray *rk_envelope_index_find(const RkEnvelopeIndex *index, uint32_t rank);

/** Returns the ranks that @ranks wait for, or NULL unless all of those are known. */
RkRankSet *rk_envelope_index_peers(const RkEnvelopeIndex *index, const RkRankSet *ranks);

/** Tests whether @ranks are all in plain sends, receives and probes, of which no two match. */
bool rk_envelope_index_rules_out_match(const RkEnvelopeIndex *index, const RkRankSet *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkEnvelopeIndex, rk_envelope_index_free)
