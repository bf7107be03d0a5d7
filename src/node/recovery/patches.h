/* patches.h: the patches (patch_layout.h) that a process's area records.
 *
 * A thread's *real* pc is the processor's. Its *shown* pc is the address in the original code that
 * it stands for. Lists are GArrays of RkPatch. */
#pragma once

#include "node/recovery/area.h"

GArray *rk_patches_load(const RkArea *area);

static inline bool rk_span_has(const RkPatchSpan *span, uint64_t address)
{
    return address - span->address < span->size;
}

static inline bool rk_patch_overwrites(const RkPatch *patch, uint64_t address)
{
    return rk_span_has(&patch->at_site, address) || rk_span_has(&patch->at_relay, address);
}

/** Returns the patch whose trampoline or relay has the real @pc, or NULL. */
const RkPatch *rk_patches_find_running(const GArray *patches, uint64_t pc);

/** Returns the patch that has overwritten the byte at @address, or NULL. */
const RkPatch *rk_patches_find_overwriting(const GArray *patches, uint64_t address);

/** Returns the shown pc for the real @pc in @patch, or 0 if that is between two instructions. */
uint64_t rk_patch_show(const RkPatch *patch, uint64_t pc);

/**
 * Returns the real pc for the instruction at the shown @pc, which is also where gdb's breakpoint on
 * it lies. That is @pc itself unless @patch, which may be NULL, has moved it.
 */
uint64_t rk_patch_locate(const RkPatch *patch, uint64_t pc);

/** Tests whether the jumps are still there. Their library may have been unloaded. */
bool rk_patch_is_present(const RkArea *area, const RkPatch *patch);

/** Puts the original bytes back, if the jumps are there. All threads must be stopped. */
void rk_patch_restore_code(const RkArea *area, const RkPatch *patch);

/** Returns the words at the top of a stack, among which are the pcs that signals have interrupted.
 */
GArray *rk_stack_read_top(const RkArea *area, uint64_t sp);

/**
 * Notes in the area that the trampolines must stay if the thread with this real @pc and @sp is in
 * one, or may return into one from the handler of a signal.
 */
void rk_patches_pin_if_needed(const RkArea *area, const GArray *patches, uint64_t pc, uint64_t sp);
