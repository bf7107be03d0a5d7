/* dispatch.h: the two halves of each exported function, and the macro that defines one. */
#pragma once

#include "rank/mpi_check/call.h"
#include "rank/preload/next_function.h"
#include "rank/preload/parameter_lists.h"

/** @is_profiled: the call came by its PMPI_ name. It may change @args. */
void rk_dispatch_enter(RkMpiCall *call, RkFunction *function, RkWord *args, bool is_profiled,
                       const void *caller);

/** Returns @result. */
int rk_dispatch_leave(RkMpiCall *call, int result);

#define RK_PASSED(i) args[i]

// The symbol's version hides it from dlsym(), as in preload/intercept.c.
#define RK_EXPORT(symbol, function, n, binding)                                                    \
    __attribute__((visibility("default"), binding)) int symbol(LIST_##n(PARAMETER, void));         \
    __asm__(".symver " #symbol "," #symbol "@RANKLE");                                             \
    int symbol(LIST_##n(PARAMETER, void))                                                          \
    {                                                                                              \
        static void *shared;                                                                       \
        RkNext found = rk_next_get(&shared, #symbol, __builtin_return_address(0));                 \
        int (*next)(LIST_##n(PARAMETER, void)) = found.address;                                    \
        if (found.is_stub) {                                                                       \
            return next(LIST_##n(RECEIVED, ));                                                     \
        }                                                                                          \
        RkWord args[] = {0, LIST_##n(RECEIVED, )};                                                 \
        RkMpiCall call;                                                                            \
        rk_dispatch_enter(&call, &(function), args, #symbol[0] == 'P',                             \
                          __builtin_return_address(0));                                            \
        return rk_dispatch_leave(&call, next(LIST_##n(RK_PASSED, )));                              \
    }

/** Defines a function under both its names, since Fortran's bindings go straight to PMPI_. */
#define RK_EXPORT_BOTH(name, n, row, binding)                                                      \
    static RkFunction function_##name = {#name, row};                                              \
    RK_EXPORT(name, function_##name, n, binding) RK_EXPORT(P##name, function_##name, n, binding)
