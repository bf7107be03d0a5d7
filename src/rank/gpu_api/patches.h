/* patches.h: diverts the functions of a runtime that is linked into a module. */
#pragma once

#include "rank/gpu_api/modules.h"

/** Reads Rankle's path from the environment, once. */
void rk_patches_prepare(void);

/**
 * Has the patches planned, and writes them. Notes the runtime and the vendor's code in @module. If
 * it has a runtime that cannot be patched, the log says so.
 */
void rk_patches_apply(RkModule *module);

/** Tests whether the module's code is as it was left, and has not been loaded anew. */
bool rk_patches_hold(const RkModule *module);

/** Unmaps the trampolines of a module that has been unloaded. */
void rk_patches_release(const RkModule *module);
