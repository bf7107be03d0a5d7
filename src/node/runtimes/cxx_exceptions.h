/* cxx_exceptions.h: whether a thread is unwinding its stack for a C++ exception. The stack does not
 * show it, since destructors are called from the frames that are being left. */
#pragma once

#include "node/symbols/module_cache.h"

/** Tests whether libstdc++ counts an exception of @thread as thrown and not yet caught. */
bool rk_thread_has_uncaught_exception(RkModuleCache *modules, const RkSnapshot *snapshot,
                                      const RkThread *thread);
