/* signal_frame.h: the frame that the kernel builds for a signal handler. The functions exist on
 * x86-64 only. */
#pragma once

#include <signal.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

typedef void RkHandler(int number, siginfo_t *info, void *context);

/** Returns the stack pointer of the code that a signal has interrupted. */
uintptr_t rk_context_stack_pointer(const ucontext_t *context);

/**
 * The kernel has put a handler's frame, with @context, on the stack for handlers. Returns how far
 * the frame must move to lie where it would have without SA_ONSTACK, and its *@start and *@size.
 */
intptr_t rk_signal_frame_find_shift(const ucontext_t *context, uintptr_t *start, size_t *size);

/** Moves that frame by @shift, and starts @handler on it. */
_Noreturn void rk_signal_frame_move(int number, siginfo_t *info, ucontext_t *context,
                                    RkHandler *handler, intptr_t shift);

#pragma GCC visibility pop
