/* faults.h: which stops and ends mean that the program has gone wrong. All faces agree on that. */
#pragma once

#include "common/protocol/answers.h"
#include "common/protocol/run_messages.h"

bool rk_stop_reason_is_fault(RkStopReason reason);

/** Tests whether @answer is such a stop, a death by a signal, or an exit with a status but 0. */
bool rk_answer_is_fault(const RkAnswer *answer);
