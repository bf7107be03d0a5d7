/* bare_call.h: a system call for code that Rankle runs between any two instructions of a rank. On
 * x86-64 it calls no function, and changes neither errno nor a vector register. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

/** Returns the result, or a negative errno. The fifth and sixth arguments are -1 and 0. */
static inline __attribute__((always_inline)) long
rk_bare_call(long number, uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth)
{
#ifdef __x86_64__
    register uintptr_t r10 __asm__("r10") = fourth, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    long result = syscall(number, first, second, third, fourth, -1L, 0L);
    return result < 0 ? -errno : result;
#endif
}
