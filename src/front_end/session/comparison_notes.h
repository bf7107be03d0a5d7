/* comparison_notes.h: collects what the user should know beside a comparison's result. */
#pragma once

#include "common/model/shape.h"
#include "common/model/unreached.h"
#include "front_end/render/comparison_text.h"

/** Returns an empty list of notes, which are clauses that it owns. */
GPtrArray *rk_notes_new(void);

/** Adds the words for @note, unless they are there already. */
void rk_notes_add_note(GPtrArray *notes, RkComparisonNote note);

/** The same for a formatted clause. */
void rk_notes_add(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Ranks of which a comparison has left something out. */
typedef struct {
    RkRankSet *ranks;
    RkUnreachedCause cause;
    char *text; /* A clause, which may quote the user's expression. */
} RkOmittedRanks;

/** Returns an empty list of RkOmittedRanks, which has each text once. */
GPtrArray *rk_omitted_new(void);

/** Adds to @omitted that @ranks are left out, for the reason in @note. */
void rk_omitted_add(GPtrArray *omitted, const RkRankSet *ranks, RkComparisonNote note);

/** Adds that the part at @path of @expression is left out in @rank. */
void rk_omitted_add_part(GPtrArray *omitted, uint32_t rank, const char *expression,
                         const char *path, const RkOmission *omission);

void rk_omitted_add_all(GPtrArray *omitted, const GPtrArray *other);
