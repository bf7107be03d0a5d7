/* kernel.h: system calls that pass none of this library's wrappers, and leave errno alone. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

/** Returns the result, or a negative errno. */
static inline long rk_kernel_call(long number, const uintptr_t arguments[6])
{
#if defined(__x86_64__)
    register uintptr_t r10 __asm__("r10") = arguments[3], r8 __asm__("r8") = arguments[4],
                           r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register uintptr_t x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1],
                          x2 __asm__("x2") = arguments[2], x3 __asm__("x3") = arguments[3],
                          x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return (long)x0;
#endif
}

#define RK_KERNEL_WORDS(number, a, b, c, d, e, f, ...)                                             \
    rk_kernel_call((number), (const uintptr_t[]){(uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c),   \
                                                 (uintptr_t)(d), (uintptr_t)(e), (uintptr_t)(f)})

/** Takes a system call's number and up to six arguments of any scalar type. */
#define rk_kernel(...) RK_KERNEL_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
