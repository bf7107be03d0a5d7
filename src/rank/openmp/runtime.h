/* runtime.h: calls the OpenMP runtime's function that this library takes the place of. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))

/** Any of libgomp's functions. Their arguments are integers or pointers, and spare ones do no harm.
 */
#define RK_PARAMETERS                                                                              \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define RK_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef long RkRuntimeFunction(RK_PARAMETERS);

/** Returns what code at @caller would have reached by @name. *@remembered starts as NULL. */
RkRuntimeFunction *rk_runtime_find(void **remembered, const char *name, const void *caller);

/** Defines the function @name as `wrapper(original, arguments...)`. */
#define RK_WRAP(name, wrapper)                                                                     \
    EXPORTED RkRuntimeFunction name;                                                               \
    long name(RK_PARAMETERS)                                                                       \
    {                                                                                              \
        static void *remembered;                                                                   \
        return wrapper(rk_runtime_find(&remembered, #name, __builtin_return_address(0)),           \
                       &(RkArguments){{RK_ARGUMENTS}});                                            \
    }

typedef struct {
    long at[11];
} RkArguments;

long rk_runtime_call(RkRuntimeFunction *function, const RkArguments *arguments);
