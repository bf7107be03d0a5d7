/* frame_selection.h: an inferior's selected frame. Lists are of stopped RkInferior. */
#pragma once

#include "node/control/native_frames.h"

void rk_frame_select(RkInferior *inferior, const RkNativeFrame *frame);

/** Selects @frame, which is at @level among Python's. */
void rk_frame_select_python(RkInferior *inferior, const RkFrame *frame, int level);

/** Tests whether @frame is on the selected line. */
bool rk_frame_is_on_selected_line(const RkInferior *inferior, const RkNativeFrame *frame);

/** Tests whether @frame is in the selected function. */
bool rk_frame_is_in_selected_function(const RkInferior *inferior, const RkNativeFrame *frame);

/**
 * Selects the innermost frame of the user's own in each selected thread. Unless @callees is NULL,
 * adds for each inferior the interned name of the function that this frame has called, or NULL.
 */
void rk_frames_select_users(const GPtrArray *inferiors, GPtrArray *callees);

/** Selects the frame that @request asks for, and answers. */
void rk_frames_select(const GPtrArray *inferiors, const RkSelectFrame *request, RkAnswers *answers);

/** Answers with an RkSelectedFrame. */
void rk_frame_reply(const RkInferior *inferior, RkAnswers *answers);

/** Answers with an RkFrameList. */
void rk_frames_list(const GPtrArray *inferiors, RkAnswers *answers);
