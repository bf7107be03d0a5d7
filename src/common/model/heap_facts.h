/* heap_facts.h: what the tool heap knows of a finding, besides its stacks. Texts are interned. */
#pragma once

#include "common/model/schema.h"
#include "common/rank_interface/heap_layout.h"

typedef struct {
    RkHeapErrorKind kind;
    RkHeapSighting sighting;
    RkHeapProcess process;
    const char *program; /* The name of a command that the rank has run; else NULL. */

    /* Of the block, if there is one. */
    const char *allocator; /* "malloc", "new" or "new[]"; NULL if there is none. */
    int64_t size, offset;
    bool is_freed;
    const char *deallocator; /* "free", "delete" or "delete[]", if the error is in its call. */

    /* Of growth. */
    int64_t bytes_per_second, bytes_per_rise;
    int64_t peak_bytes, n_rises, span_us;
} RkHeapFacts;

extern const RkEnum rk_heap_error_kind_enum, rk_heap_sighting_enum, rk_heap_process_enum,
    rk_heap_family_enum;
extern const RkSchema rk_heap_facts_schema;
