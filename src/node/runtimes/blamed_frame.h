/* blamed_frame.h: which frames of a culprit's stack have their variables shown. */
#pragma once

#include "common/model/report.h"

/** So many of the user's innermost frames are read for that. */
#define RK_BLAMED_FRAMES 2

/**
 * Appends to @variables an RkFrameVariables for @frame of @stack, which is @rank's. The user's next
 * frame outwards follows if @frame is inlined or has no variables.
 */
void rk_blamed_frame_add(GArray *variables, uint32_t rank, const RkStack *stack,
                         const RkFrame *frame, bool later);

/** Copies the variables of the user's innermost frame in @traceback to @report. */
void rk_blamed_frame_take_from_traceback(RkReport *report, RkStack *traceback);
