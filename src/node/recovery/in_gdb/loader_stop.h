/* loader_stop.h: passes over gdb's breakpoints in the dynamic loader; see loader_link.h.
 *
 * While no breakpoint can be in a library, even the traps are saved: once MPI begins to load its
 * plugins, the breakpoints are "muted", which takes them out until gdb next sees the process stop.
 */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/**
 * Call this at a stop for a signal, once the checkpoint has been taken. Returns true if gdb need
 * not see the stop. The thread has then been resumed.
 */
bool rk_loader_stop_pass(RkLoaderLink *link, RkGdbTracee *tracee);

/** Call this before gdb sees a stop in @process, since gdb may then remove its breakpoints. */
void rk_loader_stop_unmute(const RkTracedProcess *process);

/** Call this before gdb reads memory, as it does to catch up when the agent wants more loads. */
void rk_loader_stop_take_orders(RkTracees *tracees);
