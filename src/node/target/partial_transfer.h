/* partial_transfer.h: system calls that return with a part of their work done when their thread is
 * stopped, and would otherwise have done it all: a large write, recv() with MSG_WAITALL,
 * recvmmsg(), io_getevents() and the like. The thread does the rest on a detour (detour.h). */
#pragma once

#include "node/target/arch.h"

#include <sys/types.h>

/** Tests whether @call of the process @pid is such a call. Its result is not looked at. */
bool rk_transfer_can_be_cut(const RkSystemCall *call, pid_t pid);

/** Tests whether a stopped thread may have a short count in @kernel. Reads nothing else. */
bool rk_transfer_may_be_short(const struct user_regs_struct *kernel);

/**
 * If a stopped thread of @pid has the short count of such a call in @kernel, sends it on a detour
 * that does the rest and returns the sum. @code is as for rk_detour_begin(). *@since_us says when
 * the call began, and is changed to the time from which the timeout of the rest counts.
 *
 * Returns: whether it has changed @kernel.
 */
bool rk_transfer_continue(pid_t pid, struct user_regs_struct *kernel, uint64_t code,
                          int64_t *since_us);
