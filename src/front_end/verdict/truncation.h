/* truncation.h: finds in the ranks' ledgers the message that was too long for its receive. */
#pragma once

#include "common/model/clue.h"
#include "common/model/rank_state.h"

/**
 * Sets the receive and the send in the RkFailureFacts of @cause, and makes it a truncation, if the
 * ledgers have such a pair. It is only likely if they have several. @filter is what the failed call
 * itself says of its receive. @ranks has @size entries.
 */
void rk_truncation_find_send(RkCause *cause, const RkReceiveFilter *filter,
                             const RkRankState *ranks, uint32_t size);
