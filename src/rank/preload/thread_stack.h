/* thread_stack.h: tells the calling thread's own stack, which is safe to read up to its end, from
 * that of a coroutine or a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

typedef struct {
    uintptr_t low, high; /* What is known to be the stack. */
    uintptr_t limit;     /* Nothing below this is. */
    bool is_sought;
} RkThreadStack;

extern _Thread_local RkThreadStack rk_thread_stack;

/** Finds out whether the stack has grown as far as @address. Keeps errno. */
bool rk_thread_stack_extend(uintptr_t address);

static inline bool rk_thread_stack_holds(uintptr_t address)
{
    return __builtin_expect(address >= rk_thread_stack.low && address < rk_thread_stack.high, 1) ||
           rk_thread_stack_extend(address);
}

#pragma GCC visibility pop
