/* repair.h: takes all that a dead gdb has left out of a process, from outside.
 *
 * The handler in the process keeps it alive until then (layout.h). What the handler cannot do is
 * done here: it clears the debug registers, ends a stop by gdb's SIGSTOP, and removes the area. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** Tests whether @pid has the handler, and so would survive its gdb. */
bool rk_repair_has_handler(pid_t pid);

/**
 * Repairs @pid, and those of its descendants that have inherited the handler. With @stays_stopped,
 * it was stopped by a signal before gdb came.
 *
 * Returns: false if something is left, since a thread still needs the handler or does not stop, or
 * the process has a tracer. It may be tried again.
 */
bool rk_repair(pid_t pid, bool stays_stopped);
