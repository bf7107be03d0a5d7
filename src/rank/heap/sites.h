/* sites.h: numbers the stacks from which blocks are allocated, freed and misused. */
#pragma once

#include "rank/heap/codes.h"

#pragma GCC visibility push(hidden)

/** The registers with which a stack is unwound. */
typedef struct {
    uintptr_t return_address, sp, fp;
} RkCaller;

/** Is that of the function in which it is written. */
#define RK_CALLER                                                                                  \
    (&(RkCaller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(),         \
                 *(uintptr_t *)__builtin_frame_address(0)})

/** The top of a stack as it was earlier. */
typedef struct {
    uintptr_t start;
    size_t bytes;
    const unsigned char *data;
} RkStackCopy;

/** What the rank knows of a site, besides its RkHeapSite. */
typedef struct {
    _Atomic int64_t live_bytes, live_blocks, peak_bytes;
    uint32_t hash, next_in_bucket;
    _Atomic uint32_t n_guarded; /* Of its blocks so far. */
    uint16_t growth;            /* Its record in history.c, or 0. */
    uint8_t owner;              /* RkCodeOwner */
    _Atomic bool is_suspect;    /* One of its blocks has been misused. */
} RkSiteState;

extern RkHeapSite rk_heap_sites[];
extern RkSiteState rk_heap_site_states[];
extern uint32_t rk_heap_frames[];

/** Is set once a stack has shown that MPI or Python is shutting down. */
extern _Atomic bool rk_heap_is_closing;

/** From now on, sites may have Python's frames. */
void rk_heap_sites_open_python(void);

uint32_t rk_heap_site_of(const RkCaller *caller, bool with_python);

/** The site has the frames that @stack holds. */
uint32_t rk_heap_site_of_copy(const RkCaller *caller, const RkStackCopy *stack);

#pragma GCC visibility pop
