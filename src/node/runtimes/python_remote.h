/* python_remote.h: CPython's remote-debugging interface (PEP 768), from 3.14 on. A thread that is
 * offered a script runs it at its next safe point. The process must be paused. */
#pragma once

#include "node/runtimes/python_threads.h"

bool rk_python_remote_is_known(const RkPython *python);

/** The user can disable it, with PYTHON_DISABLE_REMOTE_DEBUG for one. */
bool rk_python_remote_is_enabled(const RkPython *python);

/** Offers the file @script to each thread of the process @pid. Fails if none could take it. */
bool rk_python_remote_offer(const RkPython *python, pid_t pid, const char *script);

/** Takes that back from the threads that have yet to run it. */
void rk_python_remote_withdraw(const RkPython *python, pid_t pid, const char *script);
