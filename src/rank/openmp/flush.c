/* flush.c: OpenMP's flush, for which GCC calls a function of the sanitizer that orders nothing. */
#include "rank/openmp/order.h"
#include "rank/openmp/runtime.h"

// Which atomic access belongs to a fence is not known, so each follows all earlier ones.
static long pass_fence(RkRuntimeFunction *original, RkArguments *arguments)
{
    static uint64_t fence;
    int order = (int)arguments->at[0];
    rk_release(order >= __ATOMIC_RELEASE ? &fence : NULL);
    long result = rk_runtime_call(original, arguments);
    rk_acquire(order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE ? &fence : NULL);
    return result;
}

RK_WRAP(__tsan_atomic_thread_fence, pass_fence)
