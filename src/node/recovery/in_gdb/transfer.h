/* transfer.h: finishes the system calls that a stop leaves partly done
 * (node/target/partial_transfer.h).
 *
 * The thread does the rest on a detour through the vDSO, which also works after a detach. While
 * the thread is stopped it is back in its own code with the count so far, so gdb sees its real
 * stack. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Call this at each stop for a signal, before anything reads the registers. */
void rk_transfer_take_stop(RkGdbTracee *tracee);

/** Call this last before gdb's @request, with the signal @number, resumes or detaches the thread.
 */
void rk_transfer_take_resume(RkGdbTracee *tracee, int request, int number);

/** Takes the detour's code out of a process that gdb is leaving, unless a thread needs it. */
void rk_transfer_erase_code(const RkTracedProcess *process);
