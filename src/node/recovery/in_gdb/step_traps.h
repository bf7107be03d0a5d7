/* step_traps.h: int3s that gdb does not know of, with which a step catches entry into the user's
 * functions. gdb's own breakpoints take milliseconds each, and there may be many thousands.
 *
 * gdb reads the original code in their place. It is told of a hit as of a SIGTRAP that was sent to
 * the thread, whose pc is back at the trap. They are recorded in the area like gdb's breakpoints,
 * and so come out in the same ways: at a detach, in a forked child, and when gdb is killed. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Carries out the RkTrapOrder in @bytes. @process may be NULL. Returns false if it cannot. */
bool rk_step_traps_serve(RkTracedProcess *process, const void *bytes, size_t size);

/** Tests whether any process may have a trap among the @size bytes at @address. */
bool rk_step_traps_may_overlap(const RkTracees *tracees, uint64_t address, size_t size);

/** Puts the original code into the @bytes that gdb has read from @address. */
void rk_step_traps_hide(const RkTracedProcess *process, uint64_t address, uint8_t *bytes,
                        size_t size);

/** Call this before gdb writes @bytes to @address. Returns false if the write is to be left out. */
bool rk_step_traps_allow_write(RkTracedProcess *process, uint64_t address, const uint8_t *bytes,
                               size_t size);

/** Takes out the traps among the @size bytes at @address. */
void rk_step_traps_remove(RkTracedProcess *process, uint64_t address, size_t size);

/** Call this at a stop for a signal, once the checkpoint has been taken. */
void rk_step_traps_take_stop(RkGdbTracee *tracee);
