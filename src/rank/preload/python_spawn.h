/* python_spawn.h: tells the agent of Python processes that may be ranks of torch.distributed,
 * though no launcher's variables say so. */
#pragma once

#include "rank/preload/link.h"
#include "rank/preload/python_api.h"

/** Tests whether a process with @environment may be, or start, such a rank. */
bool rk_python_spawn_is_possible(char **environment);

/** Takes an audit event. Returns the role that the agent gives the process, if it was asked. */
RkProcessRole rk_python_spawn_audit(const char *event, PyObject *arguments, bool is_debugged);

/**
 * Tests, in a new fork, whether it is about to learn if it is a rank. Only then is a debugger told
 * of it, since attaching to PyTorch twice is slow.
 */
bool rk_python_spawn_defers_greeting(void);

/** In its place, where no child can be a rank: only sees the exception that ends a child. */
void rk_python_spawn_watch_child(const char *event, PyObject *arguments);
