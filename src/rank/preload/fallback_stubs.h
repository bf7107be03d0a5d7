/* fallback_stubs.h: the parts of the fallback that depend on the processor. */
#pragma once

#include "rank/preload/fallback.h"

#pragma GCC visibility push(hidden)

typedef void RkHandler(int number, siginfo_t *info, void *context);

/** Enters the stubs into @header, if the processor has them and the thread can run them. */
void rk_fallback_offer_stubs(RkFallbackHeader *header);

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
