#include "rank/preload/signal_frame.h"

#ifdef __x86_64__

#include <string.h>

enum {
    RED_ZONE_BYTES = 128,
    FRAME_ALIGNMENT = 64, // Of the vector registers in a signal frame.
};

uintptr_t rk_context_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

// The frame is a return address, the context, the siginfo_t and the vector registers.
intptr_t rk_signal_frame_find_shift(const ucontext_t *context, uintptr_t *start, size_t *size)
{
    uintptr_t end = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    *start = (uintptr_t)context - sizeof(void *);
    *size = end - *start;
    return (intptr_t)(rk_context_stack_pointer(context) - RED_ZONE_BYTES - end) & -FRAME_ALIGNMENT;
}

void rk_signal_frame_move(int number, siginfo_t *info, ucontext_t *context, RkHandler *handler,
                          intptr_t shift)
{
    uintptr_t start;
    size_t size;
    rk_signal_frame_find_shift(context, &start, &size);
    ucontext_t *moved = (ucontext_t *)((char *)context + shift);
    char *frame = (char *)moved - sizeof(void *);
    memcpy(frame, frame - shift, size);
    moved->uc_mcontext.fpregs = (fpregset_t)((char *)context->uc_mcontext.fpregs + shift);
    __asm__ volatile("mov %0, %%rsp\n jmp *%1"
                     :
                     : "r"(frame), "r"(handler), "D"(number), "S"((char *)info + shift), "d"(moved)
                     : "memory");
    __builtin_unreachable();
}

#endif
