/* text_locals.h: the variables of one node of the tree, with those that differ between ranks. */
#pragma once

#include "common/model/frame.h"
#include "common/model/labels.h"

typedef struct {
    char *text;
    bool stands_out; /* A few ranks differ from a value that most have. */
} RkLocalsLine;

/** Adds to @locals the variables of @ranks, which @frame has. */
void rk_locals_add(RkLabels *locals, const RkFrame *frame, const RkRankSet *ranks);

/**
 * Returns RkLocalsLines for @locals, whose kind is a variable's name and whose text is a value.
 * A tab and a checksum may follow the value.
 * A value is shown with its ranks unless all of @ranks have it.
 */
GArray *rk_locals_format(const RkLabels *locals, const RkRankSet *ranks);
