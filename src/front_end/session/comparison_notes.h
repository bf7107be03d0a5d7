/* comparison_notes.h: collects what the user should know beside a comparison's result. */
#pragma once

#include "front_end/render/comparison_text.h"

/** Returns an empty list of notes, which are clauses that it owns. */
GPtrArray *rk_notes_new(void);

/** Adds the words for @note, unless they are there already. */
void rk_notes_add_note(GPtrArray *notes, RkComparisonNote note);

/** The same for a formatted clause. */
void rk_notes_add(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Adds to @omitted that @ranks are left out, for the reason in @note. */
void rk_omitted_add(RkLabels *omitted, const RkRankSet *ranks, RkComparisonNote note);
