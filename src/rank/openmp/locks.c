/* locks.c: critical sections, atomics that need a lock, and the locks of C and Fortran. */
#include "rank/openmp/order.h"
#include "rank/openmp/runtime.h"

static uint64_t unnamed_critical, atomic, iteration;

// A lock's address is its token. So is that of a critical section's name.
#define WRAP_PAIR(lock, unlock, token)                                                             \
    static long take_##lock(RkRuntimeFunction *original, RkArguments *arguments)                   \
    {                                                                                              \
        long result = rk_runtime_call(original, arguments);                                        \
        rk_acquire(token);                                                                         \
        return result;                                                                             \
    }                                                                                              \
    static long give_##lock(RkRuntimeFunction *original, RkArguments *arguments)                   \
    {                                                                                              \
        rk_release(token);                                                                         \
        return rk_runtime_call(original, arguments);                                               \
    }                                                                                              \
    RK_WRAP(lock, take_##lock)                                                                     \
    RK_WRAP(unlock, give_##lock)

#define ITS_ARGUMENT ((RkToken)arguments->at[0])

WRAP_PAIR(GOMP_critical_start, GOMP_critical_end, &unnamed_critical)
WRAP_PAIR(GOMP_atomic_start, GOMP_atomic_end, &atomic)
WRAP_PAIR(GOMP_critical_name_start, GOMP_critical_name_end, ITS_ARGUMENT)
WRAP_PAIR(omp_set_lock, omp_unset_lock, ITS_ARGUMENT)
WRAP_PAIR(omp_set_lock_, omp_unset_lock_, ITS_ARGUMENT)
WRAP_PAIR(omp_set_nest_lock, omp_unset_nest_lock, ITS_ARGUMENT)
WRAP_PAIR(omp_set_nest_lock_, omp_unset_nest_lock_, ITS_ARGUMENT)

// LLVM's runtime has a tool of its own for the sanitizer, Archer, which in version 14 lacks this.
WRAP_PAIR(__kmpc_doacross_wait, __kmpc_doacross_post, &iteration)

static long try_lock(RkRuntimeFunction *original, RkArguments *arguments)
{
    long result = rk_runtime_call(original, arguments);
    rk_acquire((int)result ? ITS_ARGUMENT : NULL);
    return result;
}

RK_WRAP(omp_test_lock, try_lock)
RK_WRAP(omp_test_lock_, try_lock)
RK_WRAP(omp_test_nest_lock, try_lock)
RK_WRAP(omp_test_nest_lock_, try_lock)
