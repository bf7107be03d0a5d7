/* native_frames.h: reads a stopped thread's native frames, and completes them with what Rankle
 * knows: the module, the glue rules and its own reading of the line tables. */
#pragma once

#include "common/protocol/inspect_messages.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/pool.h"

/** Returns a list that owns the RkNativeStack of the selected thread of each of @inferiors. */
GPtrArray *rk_native_stacks_read(const GPtrArray *inferiors);

/** Has the debugger read what it needs to unwind those stacks, and no more. */
void rk_native_stacks_prepare_unwinding(const GPtrArray *inferiors);

/** Reads one inferior's stack for Rankle's own use, so that it may skip symbols. */
RkNativeStack *rk_native_stack_read(RkInferior *inferior);

/** The same with the thread, unless that is 0, and with the limits that @wanted has. */
RkNativeStack *rk_native_stack_read_as(RkNativeStack wanted);

/** Sets whether the innermost frame's line is always checked against the debug information. */
void rk_native_frames_set_exact_lines(RkInferior *inferior, bool are_needed);

/** Returns @native as a frame of the model, without its source. */
RkFrame rk_frame_from_native(const RkInferior *inferior, const RkNativeFrame *native);

/** Sets the source of @frame, whose code is at @address, if it has a line. */
void rk_frame_quote_native(const RkInferior *inferior, RkFrame *frame, uint64_t address);

/** Tests whether @native is in the user's own code, and has a line. */
bool rk_native_frame_is_users(const RkInferior *inferior, const RkNativeFrame *native);

/**
 * Gives the innermost frame @native the line that its next instruction belongs to. In optimised
 * code the debugger names the statement that begins at that address, which may be another.
 */
void rk_native_frame_take_instructions_line(const RkInferior *inferior, RkNativeFrame *native);

/** Returns @frame as an answer has it. */
RkPlace rk_place_from_frame(const RkFrame *frame);
