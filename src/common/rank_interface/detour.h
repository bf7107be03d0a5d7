/* detour.h: code with which a thread makes a system call of the tracer's choice, and then returns
 * from its own, interrupted call. It needs no further help, so the tracer may detach or die at any
 * point. Plain C, since the preload library has a copy of the code. Only x86-64 has it. */
#pragma once

#include <stdint.h>

#define RK_DETOUR_CODE_BYTES 64

/** The thread goes on at @pc, with (the detour's result & @mask) + @addend as its result. */
typedef struct {
    int64_t mask, addend;
    uint64_t pc;
} RkDetourOutcome;

/** What the tracer knows about the start of a call. */
typedef struct {
    int64_t started_us; /* By the tracer's monotonic clock. */
    uint64_t file;      /* Identifies what the call's descriptors referred to. 0 if unknown. */
} RkCallOrigin;

/** The stack pointer points to this during a detour. */
typedef struct {
    RkDetourOutcome on_error, on_zero, on_positive;

    /* Of the thread's own call. A detour never changes the sixth argument. */
    uint64_t arguments[5];
    uint64_t sp, pc;
    int64_t number;
    RkCallOrigin origin;
} RkDetourFrame;

/**
 * The assembly, from @label on. It leaves the pc in rcx, as a system call instruction does.
 * @last_cfi is put where the stack pointer is the thread's own again.
 */
// clang-format off
#define RK_DETOUR_CODE(label, last_cfi)                                                            \
    label ": syscall\n"                                                                            \
    "mov %rsp, %rcx\n test %rax, %rax\n"                                                           \
    "js 1f\n lea 24(%rcx), %rcx\n jz 1f\n add $24, %rcx\n"                                         \
    "1: and (%rcx), %rax\n add 8(%rcx), %rax\n mov 16(%rcx), %rcx\n"                               \
    "mov 72(%rsp), %rdi\n mov 80(%rsp), %rsi\n mov 88(%rsp), %rdx\n"                               \
    "mov 96(%rsp), %r10\n mov 104(%rsp), %r8\n mov 112(%rsp), %rsp\n"                              \
    last_cfi                                                                                       \
    "jmp *%rcx\n"                                                                                  \
    ".org " label " + 64\n"
// clang-format on
