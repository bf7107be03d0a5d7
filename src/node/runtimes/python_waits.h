/* python_waits.h: waits for the GIL, for Python's locks, and in Thread.join(). */
#pragma once

#include "node/runtimes/python_threads.h"
#include "node/runtimes/waiter.h"

/** Sets those waits in @views, the RkThreadViews of @python's process. */
void rk_find_python_waits(const RkPython *python, GArray *views);
