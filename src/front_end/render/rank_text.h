/* rank_text.h: words for what the wait-for graph knows of a rank. A phrase completes "rank 3 ...",
 * and the caller frees it. */
#pragma once

#include "front_end/verdict/judgement.h"

/** Appends a sentence to @text, with a capital and a full stop. */
void rk_append_sentence(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Returns "has faulted with SIGSEGV" or the like, in the number that the halted @ranks need. */
char *rk_rank_text_halt(const RkJobGraph *job, const RkRankSet *ranks);

/** Returns the phrase for a rank that is not known to wait for another: "sleeps outside MPI". */
char *rk_rank_text_end(const RkJobGraph *job, uint32_t rank);

/** Tests whether that phrase is the same for two ranks, without making it. */
bool rk_rank_ends_alike(const RkJobGraph *job, uint32_t a, uint32_t b);

/** Returns the clause on why a cycle is not proven: "rank 1 is polling, and may go on". */
char *rk_rank_text_doubt(const RkOpenDoubt *doubt);
