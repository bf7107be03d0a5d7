#include "node/checkers/heap_records.h"

// clang-format off
const RkSchema rk_heap_frame_schema = RK_SCHEMA(HeapFrame,
    RK_FIELD(RkHeapFrame, position, I64, true),
    RK_FIELD(RkHeapFrame, file, PATH, true),
    RK_FIELD(RkHeapFrame, function, PATH));

const RkSchema rk_heap_heading_schema = RK_SCHEMA(HeapHeading,
    RK_FIELD(RkHeapHeading, process, ENUM, true, .enumeration = &rk_heap_process_enum),
    RK_FIELD(RkHeapHeading, program, PATH, true));

const RkSchema rk_heap_error_record_schema = RK_SCHEMA(HeapErrorRecord,
    RK_FIELD(RkHeapErrorRecord, facts, STRUCT, true, .schema = &rk_heap_facts_schema),
    RK_FIELD(RkHeapErrorRecord, count, I64, true),
    RK_FIELD(RkHeapErrorRecord, frames, LIST, .schema = &rk_heap_frame_schema),
    RK_FIELD(RkHeapErrorRecord, allocated, LIST, .schema = &rk_heap_frame_schema),
    RK_FIELD(RkHeapErrorRecord, freed, LIST, .schema = &rk_heap_frame_schema));

const RkSchema rk_heap_memory_record_schema = RK_SCHEMA(HeapMemoryRecord,
    RK_FIELD(RkHeapMemoryRecord, now_us, I64, true),
    RK_FIELD(RkHeapMemoryRecord, has_ended, BOOL),
    RK_FIELD(RkHeapMemoryRecord, live_bytes, I64, true),
    RK_FIELD(RkHeapMemoryRecord, failed_bytes, I64));

static const RkSchema peak_schema = RK_SCHEMA(HeapPeak,
    RK_FIELD(RkHeapPeak, time_us, I64, true),
    RK_FIELD(RkHeapPeak, bytes, I64, true));

const RkSchema rk_heap_site_record_schema = RK_SCHEMA(HeapSiteRecord,
    RK_FIELD(RkHeapSiteRecord, until_us, I64, true),
    RK_FIELD(RkHeapSiteRecord, bytes, I64, true),
    RK_FIELD(RkHeapSiteRecord, blocks, I64, true),
    RK_FIELD(RkHeapSiteRecord, final_bytes, I64, true),
    RK_FIELD(RkHeapSiteRecord, n_peaks, I64, true),
    RK_FIELD(RkHeapSiteRecord, n_gaps, I64),
    RK_FIELD(RkHeapSiteRecord, gaps_us, I64),
    RK_FIELD(RkHeapSiteRecord, peaks, LIST, .schema = &peak_schema),
    RK_FIELD(RkHeapSiteRecord, frames, LIST, .schema = &rk_heap_frame_schema));
// clang-format on
