/* real.h: finds the function that a wrapper stands in for. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Returns the next definition of @name after this library's, and stores it in @slot. Unlike
 * dlsym(), this seldom allocates or changes dlerror(). Keeps errno. */
void *rk_real_find(void **slot, const char *name);

/** The real function @name, with its type. */
#define RK_REAL(name) RK_REAL_AS(name, #name)
#define RK_REAL_AS(function, symbol)                                                               \
    ({                                                                                             \
        static void *slot;                                                                         \
        void *real_address = __atomic_load_n(&slot, __ATOMIC_RELAXED);                             \
        (__typeof__(&(function)))(real_address ? real_address : rk_real_find(&slot, (symbol)));    \
    })

/** Tests whether @address is in another library of Rankle's, in MPICH's Fortran bindings, or in a
 * library of UCX's that starts as MPI is loaded. Their calls are not the program's. */
bool rk_is_support_code(const void *address);

bool rk_is_fortran_runtime(const void *address);

/** Tests whether @address is in an OpenMP library. It is slow. */
bool rk_is_openmp(const void *address);

#pragma GCC visibility pop
