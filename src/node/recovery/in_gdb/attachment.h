/* attachment.h: gdb's PTRACE_ATTACH and PTRACE_DETACH. Both return what ptrace() does. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Attaches to the thread @tid. Its process gets the recovery area at its first stop. */
long rk_attachment_begin(RkTracees *tracees, pid_t tid);

/** Detaches from @tracee with the signal @number. With its first thread, a process loses its area.
 */
long rk_attachment_end(RkTracees *tracees, RkGdbTracee *tracee, int number);
