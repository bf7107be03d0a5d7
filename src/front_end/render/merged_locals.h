/* merged_locals.h: which ranks have which value, for each variable of one frame. */
#pragma once

#include "common/base/rank_set.h"

typedef struct {
    const char *name;
    const char *text; /* A tab and a checksum may follow the value. */
    const RkRankSet *ranks;
    GPtrArray *sets; /* Those that @ranks is joined from; NULL if it is a source's own. */
} RkValueRanks;

typedef struct {
    GPtrArray *variables; /* For each a GPtrArray of RkValueRanks, in the order of appearance. */
    RkValueRanks *values;
    size_t n_values;
    GStringChunk *texts;
} RkMergedLocals;

/** @sources are RkLocalsSources, whose ranks must outlive the result. */
RkMergedLocals *rk_merged_locals_new(const GArray *sources);
void rk_merged_locals_free(RkMergedLocals *merged);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMergedLocals, rk_merged_locals_free)
