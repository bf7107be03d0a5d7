/* next_function.h: finds the function that an MPI call would have reached without this library.
 *
 * That may depend on the caller. A Python process can hold mpi4py with its MPI, and also a serial
 * solver with stubs of the same names, each in a scope of its own. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

typedef struct {
    void *address;
    /* It has nothing to do with the rank's MPI, so its calls must not be looked at. If nothing
     * defines the name, this is set and the function returns an error. */
    bool is_stub;
} RkNext;

/**
 * Call before any constructor has run. Notes which libraries the program has started with, and
 * clears their weak references to MPI functions that only this library defines.
 */
void rk_next_prepare(void);

/**
 * Returns what code at @caller reaches by @name. If all callers reach the same, also stores that in
 * @shared, which is the exported function's own. Keeps errno.
 */
RkNext rk_next_find(void **shared, const char *name, const void *caller);

/** The same, but fast once @shared is set. */
static inline RkNext rk_next_get(void **shared, const char *name, const void *caller)
{
    void *function = __atomic_load_n(shared, __ATOMIC_RELAXED);
    return __builtin_expect(!function, 0) ? rk_next_find(shared, name, caller) : (RkNext){function};
}

/** Returns what dlsym() finds in the loaded @object and those that it needs, or NULL. */
void *rk_next_find_from(const char *object, const char *name);

/** Returns the file of the object that holds @address, or NULL. */
const char *rk_next_object_of(const void *address);

#pragma GCC visibility pop
