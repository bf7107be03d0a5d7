/* chain_evidence.h: picks the chains inside ranks that a verdict is about. */
#pragma once

#include "common/model/report.h"

/** A chain, and those of its ranks that a verdict is about. */
typedef struct {
    const RkChain *chain;
    RkRankSet *ranks;
} RkChainEvidence;

/** Returns the RkChainEvidence of the chains in @suspects. */
GArray *rk_chain_evidence_in(const RkReport *report, const RkRankSet *suspects);

/** Returns the RkChainEvidence of the chains that wait for a GPU, or in one. */
GArray *rk_chain_evidence_of_gpus(const RkReport *report);

/**
 * Returns the ranks with threads that will never go on. A deadlock among side threads counts only
 * in a rank that is in @blamed already, or if no rank is blamed.
 */
RkRankSet *rk_chains_find_faulty(const RkReport *report, const RkRankSet *blamed);

/** Returns the place in the user's code that is nearest to where @chain ends, or NULL. */
const RkFrame *rk_chain_find_place(const RkChain *chain);

bool rk_chain_has_wait(const RkChain *chain, RkWaitKind waits);
