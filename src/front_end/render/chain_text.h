/* chain_text.h: words for the threads, locks and children that hold a rank up. */
#pragma once

#include "front_end/render/cause_text.h"
#include "front_end/verdict/chain_evidence.h"

/** Appends a sentence on each of the first RkChainEvidence in @list. Returns advice, or NULL. */
const char *rk_chains_summarise(const GArray *list, GString *summary);

/** Adds the links of those same chains to @verdict's details. */
void rk_chains_add_details(const GArray *list, RkVerdict *verdict);

/** Words an RkHeldLockCause. */
void rk_word_held_lock(const RkCause *cause, RkCauseWords *words);

/** Adds to @report's verdict the dead worker that its uncaught exception tells of, if any. */
void rk_report_cite_dead_worker(RkReport *report);
