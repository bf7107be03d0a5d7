/* masks.h: arms a thread, by unmasking its floating-point exceptions in MXCSR.
 *
 * As under `catch nan`, the x87 masks are left alone, and so show which exceptions the program
 * itself traps. The kernel kills a thread that traps with the signal blocked, so an armed thread
 * never has SIGFPE or SIGTRAP blocked. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/** SIGFPE and SIGTRAP, in a signal mask as the kernel has it. */
#define RK_TRAP_SIGNALS (UINT64_C(1) << (SIGFPE - 1) | UINT64_C(1) << (SIGTRAP - 1))

/** The process that is checked, or 0. A child of vfork() has its parent's. */
extern pid_t rk_checked_pid;

/** The check has ended early. No thread is armed again, and each stays disarmed after its next
 * trap.
 */
extern _Atomic bool rk_has_given_up;

/** Changes the thread's real signal mask, and returns the old one. */
uint64_t rk_signal_mask_change(int how, uint64_t signals);

/** Returns the part of @set that the kernel uses. */
static inline uint64_t *rk_signal_bits(const sigset_t *set)
{
    return (uint64_t *)set;
}

/** Tests whether all exceptions are unmasked, by us or by the program. */
bool rk_thread_is_armed(void);

/** Gives the thread the masks that the program has chosen. Returns whether it was armed. */
bool rk_thread_disarm(void);

/** Call this only where neither signal is blocked. */
void rk_thread_arm(void);

/** Arms the thread unless one of the signals is blocked, as it may be in a handler. */
void rk_thread_arm_if_safe(void);

/** Returns the exceptions that we, and not the program, have unmasked in a signal's @context. */
unsigned rk_context_find_borrowed(const ucontext_t *context);

void rk_context_mask(ucontext_t *context, unsigned exceptions);
void rk_context_unmask(ucontext_t *context, unsigned exceptions);
