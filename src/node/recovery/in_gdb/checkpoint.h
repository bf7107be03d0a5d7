/* checkpoint.h: keeps a stopped thread safe while gdb changes its registers.
 *
 * The kernel delivers the signal of a stop that a dead tracer had not collected. So a thread is
 * "held": it is left in an uncollected stop for a SIGTRAP, whose si_errno names a checkpoint in the
 * area. If gdb dies, the handler loads that before the thread executes anything. Resuming the
 * thread drops the signal, and with it the checkpoint, in one step. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Makes the checkpoint of a new stop for a signal, and holds the thread if it is not safe as it
 * is. */
void rk_checkpoint_take(RkGdbTracee *tracee);

/** Holds the thread, unless that would lose a signal of the program's. */
void rk_checkpoint_hold(RkGdbTracee *tracee);

/** Gives the checkpoint another @pc, which stands for the same instruction. */
void rk_checkpoint_move(RkGdbTracee *tracee, uint64_t pc);

/** Like rk_injection_begin() and rk_injection_end(), but gdb sees the same stop afterwards. */
bool rk_checkpoint_begin_injection(RkGdbTracee *tracee, RkInjection *injection);
void rk_checkpoint_end_injection(RkGdbTracee *tracee, RkInjection *injection);

/** Installs the handler, or installs it again if the kernel or the program may have replaced it. */
void rk_checkpoint_check_handler(RkGdbTracee *tracee);

/** The same at the end of a single step that gdb does not see. The caller resumes the thread. */
void rk_checkpoint_check_handler_unseen(RkGdbTracee *tracee);

/** Unblocks SIGTRAP, which would otherwise kill the thread at a breakpoint after gdb's death. */
void rk_checkpoint_unblock_trap(RkGdbTracee *tracee);

/** Prepares the thread for gdb's @request to resume or detach it, with the signal @number. */
void rk_checkpoint_release(RkGdbTracee *tracee, int request, int number);
