/* native_waits.h: waits in glibc's locks, for threads, children and GPUs, and in OpenMP's barriers.
 */
#pragma once

#include "node/runtimes/waiter.h"

/** Sets what @view waits for in the C library, OpenMP or a GPU. @views are its process's. */
void rk_find_native_wait(RkThreadView *view, const GArray *views);
