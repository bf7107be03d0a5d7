/* failure_text.h: puts into words how a rank has ended. */
#pragma once

#include "common/model/failure.h"

/** Sets the text and the advice of @failure from its facts, unless it has a text already. */
void rk_failure_word(RkFailure *failure);
