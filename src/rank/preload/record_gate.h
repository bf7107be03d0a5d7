/* record_gate.h: under `rankle record`, has a chosen rank execute itself anew with
 * librankle-replay.so. The other ranks never load that library. */
#pragma once

#include "common/rank_interface/link.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Tests whether the job is recorded, and this program has not passed the gate yet. */
bool rk_record_gate_is_armed(char **environment);

/** Returns only if the rank at @place is not to be recorded, or cannot be. */
void rk_record_gate_pass(const RkLinkPlace *place, char **argv, char **environment);

#pragma GCC visibility pop
