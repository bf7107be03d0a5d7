/* signatures.h: compares type signatures. */
#pragma once

#include "front_end/matching/mistakes.h"

/** Returns the size of the RkTraceData at @data, or 0 if it is not all within @room. */
size_t rk_signature_measure(const void *data, size_t room);

/**
 * Tests whether what is @sent cannot be @received, and then sets the problem and the numbers of
 * @mistake, the receiver's first. Unless @is_exact, the receiver may have room for more.
 */
bool rk_signatures_differ(const RkTraceData *sent, const RkTraceData *received, bool is_exact,
                          RkMpiMistake *mistake);
