#include "common/model/heap_facts.h"

const RkEnum rk_heap_error_kind_enum = RK_OPEN_ENUM(HeapErrorKind, RK_HEAP_ERROR_KINDS);
const RkEnum rk_heap_sighting_enum = RK_OPEN_ENUM(HeapSighting, RK_HEAP_SIGHTINGS);
const RkEnum rk_heap_process_enum = RK_OPEN_ENUM(HeapProcess, RK_HEAP_PROCESSES);
const RkEnum rk_heap_family_enum = RK_ENUM(HeapFamily, RK_HEAP_FAMILIES);

// clang-format off
const RkSchema rk_heap_facts_schema = RK_SCHEMA(HeapFacts,
    RK_FIELD(RkHeapFacts, kind, ENUM, true, .enumeration = &rk_heap_error_kind_enum),
    RK_FIELD(RkHeapFacts, sighting, ENUM, true, .enumeration = &rk_heap_sighting_enum),
    RK_FIELD(RkHeapFacts, process, ENUM, .enumeration = &rk_heap_process_enum),
    RK_FIELD(RkHeapFacts, program, TEXT),
    RK_FIELD(RkHeapFacts, allocator, TEXT),
    RK_FIELD(RkHeapFacts, size, I64),
    RK_FIELD(RkHeapFacts, offset, I64),
    RK_FIELD(RkHeapFacts, is_freed, BOOL),
    RK_FIELD(RkHeapFacts, deallocator, TEXT),
    RK_FIELD(RkHeapFacts, bytes_per_second, I64),
    RK_FIELD(RkHeapFacts, bytes_per_rise, I64),
    RK_FIELD(RkHeapFacts, peak_bytes, I64),
    RK_FIELD(RkHeapFacts, n_rises, I64),
    RK_FIELD(RkHeapFacts, span_us, I64));
// clang-format on
