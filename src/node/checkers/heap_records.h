/* heap_records.h: the lines of the heap checker's logs. Each is a JSON object with a "type". */
#pragma once

#include "common/model/heap_facts.h"
#include "common/model/json_fields.h"

/** An RkHeapCode with its texts. Lists of them are as in an RkHeapSite. */
typedef struct {
    int64_t position;
    char *file;
    char *function; /* NULL in native code. */
} RkHeapFrame;

/** "rankle-heap": it says whose the following lines are. */
typedef struct {
    RkHeapProcess process;
    char *program;
} RkHeapHeading;

/** "error" */
typedef struct {
    RkHeapFacts facts;
    int64_t count;
    GPtrArray *frames, *allocated, *freed; /* RkHeapFrame */
} RkHeapErrorRecord;

/** "memory": the process when the log was last renewed. Times are from its start. */
typedef struct {
    int64_t now_us;
    bool has_ended; /* Otherwise it was killed. */
    int64_t live_bytes;
    int64_t failed_bytes; /* The size of the last allocation that has failed, or 0. */
} RkHeapMemoryRecord;

typedef struct {
    int64_t time_us, bytes;
} RkHeapPeak;

/** "site": one that holds, or has held, much memory. */
typedef struct {
    int64_t until_us;    /* When MPI or Python began to shut down; else the log's time. */
    int64_t bytes;       /* At that time. */
    int64_t blocks;      /* At its last peak. */
    int64_t final_bytes; /* At the log's time. */
    int64_t n_peaks;     /* How often it has held more than ever. */
    GPtrArray *peaks;    /* RkHeapPeak: the first, the last two, and some between. */
    GPtrArray *frames;
    /* Peaks in quick succession are one step. These are the gaps between steps, and their sum. */
    int64_t n_gaps, gaps_us;
} RkHeapSiteRecord;

extern const RkSchema rk_heap_frame_schema, rk_heap_heading_schema, rk_heap_error_record_schema,
    rk_heap_memory_record_schema, rk_heap_site_record_schema;
