/* intercept.h: passes a call of HIP or CUDA on, between the rules. The library is built without
 * their headers, and takes each call's arguments as plain words. */
#pragma once

#include "rank/gpu_api/modules.h"

/**
 * Makes the call that @hook stands for, and returns its status. It is only for x86-64, where @stack
 * has the return address, and then the arguments that follow those in the @registers.
 */
int rk_intercept_enter(const RkHook *hook, const uintptr_t *registers, void *const *stack);

/** Tests whether a call or a lookup from @caller is the runtime's own, and not the program's. */
bool rk_intercept_is_internal(const void *caller);

/** Returns a function that passes its calls on to @target, or @target itself if none is left. */
void *rk_intercept_wrap(const RkGpuFunction *function, void *target);
