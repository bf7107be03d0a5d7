/* patching.h: puts patches (patch_layout.h) into a process whose threads are all stopped, and takes
 * them out. gdb's breakpoints and the threads move between the code and its copies with them. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** @code is the trampoline. */
RkPatchStatus rk_patching_add(const RkTracees *tracees, RkTracedProcess *process,
                              const RkPatch *patch, const uint8_t *code);

RkPatchStatus rk_patching_remove_all(const RkTracees *tracees, RkTracedProcess *process);
