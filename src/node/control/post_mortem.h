/* post_mortem.h: a rank's stop at a Python exception. One that nothing has caught has ended its
 * frames, so the traceback's stand in for the thread's stack. */
#pragma once

#include "common/model/json_fields.h"
#include "node/backend/inferior.h"

/** Adds to @stop the exceptions that the hook's @report names. */
void rk_post_mortem_read_exceptions(const json_t *report, RkStop *stop);

/** Takes the frames of the @report with which @thread stops, or forgets the last if it has none. */
void rk_post_mortem_read_frames(RkInferior *inferior, int thread, const json_t *report);

typedef struct {
    GArray *frames;   /* RkFrame, innermost first. */
    size_t n_earlier; /* The first ones are those of the exceptions that have led to this one. */
    int thread;
} RkPostMortem;

/** Returns NULL unless @thread is stopped at an uncaught exception. */
const RkPostMortem *rk_post_mortem_find(const RkInferior *inferior, int thread);
