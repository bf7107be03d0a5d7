/* floats.h: `catch nan` and `catch fpe` in a replay.
 *
 * A program can read its exception masks, so a stretch repeats exactly only with the same ones.
 * They are therefore cleared before the first checkpoint and stay so, also without a catchpoint. A
 * trap leaves its instruction undone, and that is then stepped with the exceptions masked. */
#pragma once

#include "common/rank_interface/float_fault.h"
#include "node/reverse/copy.h"

/** Makes the thread @tid trap at @exceptions. */
void rk_floats_unmask(pid_t tid, unsigned exceptions);

/** Tests whether the wait @status of @copy's thread @tid may be such a trap. */
bool rk_floats_is_trap(const RkCopy *copy, pid_t tid, int status);

/** Finds the lanes of the thread's next instruction that raise one of @exceptions. */
RkFloatFault rk_floats_find_fault(const RkCopy *copy, pid_t tid, unsigned exceptions);

/** Returns which of @exceptions those lanes raise. */
unsigned rk_floats_find_raised(const RkCopy *copy, pid_t tid, unsigned exceptions);

/** Steps that instruction as the program would have run it. Returns the thread's wait status. */
int rk_floats_pass(const RkCopy *copy, pid_t tid);
