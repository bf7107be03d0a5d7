#include "rank/openmp/order.h"

enum {
    N_TOKENS = 1 << 14,
    N_DEPENDENCES = 4093,
};

void __tsan_acquire(RkToken token) __attribute__((weak, visibility("default")));
void __tsan_release(RkToken token) __attribute__((weak, visibility("default")));

_Thread_local RkTask rk_task;

RkToken rk_token_new(void)
{
    static uint64_t tokens[N_TOKENS];
    static unsigned n_made;
    return &tokens[__atomic_fetch_add(&n_made, 1, __ATOMIC_RELAXED) % N_TOKENS];
}

RkToken rk_token_of_dependence(uintptr_t address, bool is_written)
{
    static uint64_t tokens[N_DEPENDENCES][2];
    return &tokens[address % N_DEPENDENCES][is_written];
}

void rk_release(RkToken token)
{
    if (token && __tsan_release) {
        __tsan_release(token);
    }
}

void rk_acquire(RkToken token)
{
    if (token && __tsan_acquire) {
        __tsan_acquire(token);
    }
}

RkToken rk_token_of_events(void)
{
    static uint64_t token;
    return &token;
}

void rk_follow_tasks(RkToken token)
{
    rk_acquire(token);
    rk_acquire(rk_token_of_events());
}
