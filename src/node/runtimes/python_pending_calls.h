/* python_pending_calls.h: the queue to which Py_AddPendingCall() appends, up to CPython 3.13. */
#pragma once

#include "node/runtimes/python_threads.h"

/** Tests whether a thread of the paused @python holds the queue's lock. In doubt it is false. */
bool rk_python_pending_calls_are_locked(const RkPython *python);
