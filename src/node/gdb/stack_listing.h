/* stack_listing.h: gdb's frames, as backend/native_stack.h has them. */
#pragma once

#include "node/backend/inspect_ops.h"

/** Returns the interned name in the @signature that gdb has printed, or NULL. @file may be NULL. */
const char *rk_gdb_name_function(const char *signature, const char *file);

/** Converts a frame of a stop event or of a stack. NULL gives one that is all zeros. */
RkNativeFrame rk_native_frame_from_mi(const json_t *frame);

/** Replaces the frames of @stack by those in the @result of -stack-list-frames, which may be NULL.
 */
void rk_native_stack_from_mi(RkNativeStack *stack, const json_t *result);

/**
 * Reads the symbols of the libraries on the selected threads' stacks, without which gdb cannot
 * unwind through them.
 */
void rk_gdb_read_stack_symbols(const GPtrArray *inferiors);

/* See RkInspectOps. */
void rk_gdb_list_frames(const GPtrArray *stacks);
void rk_gdb_read_frame(const GPtrArray *stacks, const int *levels);
uint64_t rk_gdb_read_stack_pointers(const RkNativeStack *stack, uint64_t *pointers);
uint64_t rk_gdb_read_stack_pointer(RkInferior *inferior, int level);
