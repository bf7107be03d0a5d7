/* failure_facts_text.h: puts the causes of failures into words. */
#pragma once

#include "common/model/clue.h"
#include "front_end/render/cause_text.h"

/** Words a @cause that has RkFailureFacts. The sentence follows one that names the failure. */
void rk_failure_facts_word(const RkCause *cause, RkCauseWords *words);
