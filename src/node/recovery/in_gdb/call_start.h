/* call_start.h: since when a thread has been waiting in its system call, which the kernel does not
 * say. The answer may be too late but never too early, so no timeout is cut short. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Notes the call that the running thread @tid sleeps in, unless @start has that call already. */
void rk_call_start_sample(RkCallStart *start, pid_t tid);

/** Samples a thread that has not been seen before. Its call began before it last ran. */
RkCallStart rk_call_start_look_back(pid_t tid);

/** Returns the origin of the call that the stopped thread @tid has just been woken from. */
RkCallOrigin rk_call_start_find(RkCallStart *start, pid_t tid);
