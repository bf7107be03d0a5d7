/* arenas.h: finds room for trampolines in a process, within reach of a 32-bit jump. Room is never
 * used twice, since the handler of a signal may yet return into an old trampoline. */
#pragma once

#include "node/backend/backend.h"
#include "node/recovery/patch_layout.h"

/** Sets @start to where a trampoline for the code at @near can go. Maps an arena if it must. */
RkPatchStatus rk_arenas_find_room(RkInferior *inferior, uint64_t near, uint64_t *start);

/** Notes that such a trampoline has been written, up to @end. */
void rk_arenas_use(RkInferior *inferior, uint64_t end);

void rk_arenas_forget(RkInferior *inferior);
