/* memory.h: whether a buffer fits the heap block or the variable that it is in. */
#pragma once

#include "rank/mpi_check/datatypes.h"

typedef enum {
    RK_MEMORY_UNKNOWN, /* Such as a GPU's, which must not be read. */
    RK_MEMORY_STACK,   /* The calling thread's. */
    RK_MEMORY_HEAP,
    RK_MEMORY_STATIC,
} RkMemoryKind;

/** Returns what holds all the bytes from @low up to @high. */
RkMemoryKind rk_memory_find_kind(uintptr_t low, uintptr_t high);

/**
 * Checks the @span of @buffer, or has the front end do that by the debug information. Returns false
 * if it is known not to fit.
 */
bool rk_memory_check(RkMpiCall *call, const RkBuffer *buffer, RkSpan span);
