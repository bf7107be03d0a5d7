/* window_text.h: words for the causes of verdict/window_causes.h. */
#pragma once

#include "front_end/render/cause_text.h"
#include "front_end/verdict/window_causes.h"

void rk_word_window_lock(const RkCause *cause, RkCauseWords *words);
void rk_word_unmatched_epoch(const RkCause *cause, RkCauseWords *words);
void rk_word_unready_partitions(const RkCause *cause, RkCauseWords *words);
