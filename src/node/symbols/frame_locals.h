/* frame_locals.h: chooses the variables that a report shows for a native frame, and their order. */
#pragma once

#include "node/symbols/frame_state.h"

/** One source-level frame in a machine frame. */
typedef struct {
    unsigned inline_depth; /* 0 for the function itself. */
    uint32_t line;
    const char *code;    /* The statement there, without comments and literals; or NULL. */
    bool follows_names;  /* Also show the members and globals that @code names. */
    uint32_t first_line; /* Of that statement; 0 if unknown. */
} RkLocalsPlace;

/**
 * Returns the lines for rk_frame_set_locals(). First come the
 * variables that the statement names, then the arguments, then the rest.
 */
char *rk_frame_locals_format(RkFrameState *state, const RkLocalsPlace *place);
