/* randomness.c: random numbers that come from the system. /dev/urandom is read as any file. */
#include "rank/replay/system/call.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
// Programs test for these by weak references, so they must work where the C library lacks them.
#define HAS_REAL(name) (RK_REAL(name) != NULL)

RK_EXPORTED ssize_t getrandom(void *buffer, size_t size, unsigned flags);
RK_EXPORTED int getentropy(void *buffer, size_t size);

ssize_t getrandom(void *buffer, size_t size, unsigned flags)
{
    RK_CALL(call, getrandom, NULL, size);
    ssize_t result = call.is_replayed      ? call.result
                     : HAS_REAL(getrandom) ? RK_REAL(getrandom)(buffer, size, flags)
                                           : RK_REAL(syscall)(SYS_getrandom, buffer, size, flags);
    rk_call_exchange(&call, result, buffer, rk_call_count_filled(&call, result, size));
    return result;
}

int getentropy(void *buffer, size_t size)
{
    RK_CALL(call, getrandom, NULL, size);
    int result = call.is_replayed       ? (int)call.result
                 : HAS_REAL(getentropy) ? RK_REAL(getentropy)(buffer, size)
                                        : -(getrandom(buffer, size, 0) != (ssize_t)size);
    rk_call_exchange(&call, result, buffer, result < 0 ? 0 : size);
    return result;
}

RK_LOGGED(uint32_t, arc4random, arc4random, (void), (), NULL, 0, NULL, 0)
RK_LOGGED(uint32_t, arc4random_uniform, arc4random, (uint32_t bound), (bound), NULL, bound, NULL, 0)

RK_EXPORTED void arc4random_buf(void *buffer, size_t size);

void arc4random_buf(void *buffer, size_t size)
{
    RK_CALL(call, getrandom, NULL, size);
    if (!call.is_replayed) {
        RK_REAL(arc4random_buf)(buffer, size);
    }
    rk_call_exchange(&call, 0, buffer, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// libstdc++'s std::random_device, which may use the processor's own instruction.
#define RANDOM_DEVICE "_ZNSt13random_device9_M_getvalEv"

RK_EXPORTED unsigned random_device(void *device) __asm__(RANDOM_DEVICE);

unsigned random_device(void *device)
{
    RK_CALL(call, random_device, NULL, 0);
    unsigned result =
        call.is_replayed ? (unsigned)call.result : RK_REAL_AS(random_device, RANDOM_DEVICE)(device);
    rk_call_log(&call, result, NULL, 0);
    return result;
}
