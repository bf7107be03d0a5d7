/* line_exits.h: the instructions at which a thread leaves the source lines that it is in. */
#pragma once

#include "node/control/native_frames.h"

typedef struct {
    const char *file;
    uint32_t first_line, last_line;
    bool ends_at_own_code; /* A function of the user's that is inlined there is an exit too. */
} RkLineRange;

/**
 * Follows the jumps from the selected thread's @pc, and returns the uint64_t addresses where it
 * comes to another line, returns, or jumps to a place that is not known. Calls are taken to return.
 * Returns NULL if @pc is itself such an address, is not in @lines, or has too many exits.
 */
GArray *rk_line_exits_find(RkInferior *inferior, uint64_t pc, const RkLineRange *lines);
