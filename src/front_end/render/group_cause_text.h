/* group_cause_text.h: words for the causes that the records of process groups show. */
#pragma once

#include "front_end/render/cause_text.h"
#include "front_end/verdict/group_causes.h"
#include "front_end/verdict/group_pace.h"

void rk_word_group_cause(const RkCause *cause, RkCauseWords *words);
void rk_word_straggler(const RkCause *cause, RkCauseWords *words);
