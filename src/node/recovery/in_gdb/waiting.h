/* waiting.h: gdb's waitpid(). */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/**
 * Looks for the next event of the tracee @tid, or with -1 of any child. Never blocks.
 *
 * Returns: the id of the thread that has one, 0 if none has, or -1 with errno set. For a tracee's
 * stop it sets *@status. For any other event it leaves *@status 0, and the caller collects that.
 */
pid_t rk_waiting_poll(RkTracees *tracees, pid_t tid, int options, int *status);
