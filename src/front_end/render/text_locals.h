/* text_locals.h: the variables of one node of the tree, with those that differ between ranks. */
#pragma once

#include "common/model/frame.h"

typedef struct {
    char *text;
    bool stands_out; /* A few ranks differ from a value that most have. */
} RkLocalsLine;

/** The variables that some ranks have in one frame, as RkFrame has them. */
typedef struct {
    const char *locals, *checksums;
    const RkRankSet *ranks;
} RkLocalsSource;

/** Adds those of @frame to @sources, which is made if NULL, and returned. It borrows @ranks. */
GArray *rk_locals_add(GArray *sources, const RkFrame *frame, const RkRankSet *ranks);

/** Returns RkLocalsLines. A value is shown with its ranks unless all of @ranks have it. */
GArray *rk_locals_format(const GArray *sources, const RkRankSet *ranks);
