/* variables.h: the variables of a frame that a verdict points to. They are kept apart from the
 * stacks, so that stacks which differ only in values still merge. */
#pragma once

#include "common/model/frame.h"

typedef struct {
    uint32_t rank;
    bool later;    /* The rank was read again for them, and had moved on from its reported stack. */
    RkFrame frame; /* Where the rank was when they were read. Its locals are set. */
} RkFrameVariables;

/** Appends the list @part to @variables, unless that is long already: every rank may have failed.
 */
void rk_frame_variables_merge(GArray *variables, const GArray *part);

/** For a list of them in JSON. */
json_t *rk_frame_variables_to_json(const GArray *variables);
bool rk_frame_variables_read(const json_t *element, void *variables, GError **error);
