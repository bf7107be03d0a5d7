/* text_pending.h: the pending sends and receives, for a person. */
#pragma once

#include "front_end/render/screen.h"

/** Appends a paragraph of a few lines, with those of @culprits first; nothing if there are none. */
void rk_screen_put_pending(RkScreen *screen, const RkReport *report, const RkRankSet *culprits);

/** The ranks that have begun an operation at one line. */
typedef struct {
    RkRankSet *ranks;
    const char *file;
    uint32_t line;
} RkPendingSite;

/** One line of that paragraph. */
typedef struct {
    char *text;
    RkRankSet *ranks;
    GArray *sites; /* RkPendingSite, as far as they are known. */
} RkPendingLine;

/** Returns at most @max_lines of RkPendingLine, in the paragraph's order. */
GPtrArray *rk_pending_lines_new(const RkReport *report, const RkRankSet *culprits, size_t max_lines,
                                size_t *n_omitted);
