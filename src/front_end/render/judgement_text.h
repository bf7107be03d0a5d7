/* judgement_text.h: puts what the judge has found into words, in one pass. */
#pragma once

#include "front_end/verdict/judgement.h"

/** Returns the verdict, or NULL if there is nothing to say. It names a suspect host only
 * @with_host. */
RkVerdict *rk_judgement_word(const RkJudgement *judgement, bool with_host);

/** Appends to @summary why the @lost ranks are unreached. Returns the advice. */
const char *rk_summarise_loss(const RkReport *report, const RkRankSet *lost, GString *summary);

/** Appends to @summary that all culprits run on @host, which @is_suspect unless the program is. */
void rk_summarise_host(const char *host, bool is_suspect, GString *summary);
