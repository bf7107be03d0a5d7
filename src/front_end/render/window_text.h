/* window_text.h: words for one-sided synchronisation and for partitioned sends. */
#pragma once

#include "front_end/render/cause_text.h"
#include "front_end/verdict/window_causes.h"

/**
 * Returns what rk_phrase_target() does for a lock, an epoch or a send that is not ready, and NULL
 * for other waits.
 */
char *rk_phrase_window_target(const RkMpiWait *wait, const char *awaited);

void rk_word_window_lock(const RkCause *cause, RkCauseWords *words);
void rk_word_unmatched_epoch(const RkCause *cause, RkCauseWords *words);
void rk_word_unready_partitions(const RkCause *cause, RkCauseWords *words);
