/* journal.h: logs each distinct error as soon as it is found, and counts its repeats. */
#pragma once

#include "common/rank_interface/heap_layout.h"

#pragma GCC visibility push(hidden)

typedef struct {
    RkHeapErrorKind kind;
    RkHeapSighting sighting;
    uint32_t site;            /* Where it has shown, or 0. */
    const RkHeapBlock *block; /* NULL if the address is in none. */
    int64_t offset;           /* From the block's start. */
    RkHeapFamily family;      /* Of the function that was to free it. */
} RkHeapError;

/** In a process without logs, aborts on a free that would have made glibc abort. */
void rk_heap_journal_add(const RkHeapError *error);

/** Logs the repeats that have only been counted. */
void rk_heap_journal_flush(void);

/** Forgets the parent's errors, in a child of fork(). */
void rk_heap_journal_reset(void);

#pragma GCC visibility pop
