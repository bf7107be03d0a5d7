/* state_changes.h: turns the changes of inferiors' states into those of ranks. */
#pragma once

#include "node/backend/inferior.h"

/** Moves the unreported change of each of @inferiors into @changes, as an RkStateChange. */
void rk_state_changes_take(const GPtrArray *inferiors, RkAnswers *changes);
