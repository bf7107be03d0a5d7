/* thread_selection.h: the user's `thread` and `info threads`. Lists are of paused RkInferior. */
#pragma once

#include "node/backend/inferior.h"

/** Answers an RkSelectThread request for @number. */
void rk_threads_select(const GPtrArray *inferiors, uint32_t number, RkAnswers *answers);

/** Answers with an RkThreadList. */
void rk_threads_list(const GPtrArray *inferiors, RkAnswers *answers);
