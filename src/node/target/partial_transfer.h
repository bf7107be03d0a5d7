/* partial_transfer.h: system calls that return a short count after a stop, where otherwise they
 * would have moved all their data: a large write to a pipe or socket, recv() with MSG_WAITALL. */
#pragma once

#include "node/target/arch.h"

#include <sys/types.h>

/** Tests whether @call of the process @pid is such a call. Its result is not looked at. */
bool rk_transfer_can_be_cut(const RkSystemCall *call, pid_t pid);

/**
 * If a stopped thread of @pid has the short count of such a call in @kernel, changes @kernel and
 * the unused part of its stack so that it moves the rest and then returns the sum. @stub is the
 * address of the code for that in the process; see RkFallback. Returns whether it did so.
 */
bool rk_transfer_continue(pid_t pid, struct user_regs_struct *kernel, uint64_t stub);

/**
 * For a thread that a handled signal or SIGSTOP has interrupted. If it was moving such a rest,
 * changes @kernel so that it returns its count so far, as the whole call would, and returns true.
 */
bool rk_transfer_cut(struct user_regs_struct *kernel, uint64_t stub);
