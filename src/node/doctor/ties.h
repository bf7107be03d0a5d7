/* ties.h: which binary without line tables may have a file or function. Most of a framework's
 * libraries lack them, so one is named only if something ties it to what is looked for. */
#pragma once

#include "common/model/diagnostic.h"
#include "node/doctor/location_lookup.h"

typedef struct {
    const RkBinary *binary;
    RkTie tie;
    size_t n_symbols; /* How often its symbols have the file's name without the suffix. */
} RkCandidate;

/**
 * Returns the RkCandidates for @location among @binaries, the likeliest first. The user works in
 * @folder. Counts in @n_untied the others that could hide the location.
 */
GArray *rk_list_candidates(RkBinaryCache *binary_cache, const GPtrArray *binaries,
                           const RkLocation *location, const char *folder, uint32_t *n_untied);
