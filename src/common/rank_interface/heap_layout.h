/* heap_layout.h: what librankle-heap.so shares with the rest of Rankle. That is its options, the
 * words of its logs, and its tables, which the debugger reads from a rank's memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RK_HEAP_LIBRARY "librankle-heap.so"

/** The library's RkHeapTables. */
#define RK_HEAP_SYMBOL "rankle_heap"

/** Two digits: an RkHeapGuarding and an RkHeapEdge. */
#define RK_HEAP_OPTIONS_VARIABLE "RANKLE_HEAP"

/** Which blocks get guard pages. */
typedef enum {
    RK_HEAP_GUARD_AUTO,
    RK_HEAP_GUARD_ALL,
    RK_HEAP_GUARD_NONE,
} RkHeapGuarding;

/** Where a block lies between its guard pages. */
typedef enum {
    RK_HEAP_EDGE_END,   /* As near to the second as malloc's alignment allows. */
    RK_HEAP_EDGE_EXACT, /* It touches the second. */
    RK_HEAP_EDGE_START, /* It touches the first. */
} RkHeapEdge;

typedef enum {
    RK_HEAP_OVERRUN,
    RK_HEAP_UNDERRUN,
    RK_HEAP_USE_AFTER_FREE,
    RK_HEAP_DOUBLE_FREE,
    RK_HEAP_MISMATCHED_FREE,
    RK_HEAP_BAD_FREE,
    RK_HEAP_GROWTH, /* It is judged from the log, and not in the rank. */
} RkHeapErrorKind;

#define RK_HEAP_ERROR_KINDS                                                                        \
    "overrun", "underrun", "use-after-free", "double-free", "mismatched-free", "bad-free", "growth"

/** How an error has shown. */
typedef enum {
    RK_HEAP_SEEN_IN_CALL,
    RK_HEAP_SEEN_READING,
    RK_HEAP_SEEN_WRITING,
    RK_HEAP_SEEN_ACCESSING, /* The processor does not say which of the two. */
    RK_HEAP_SEEN_AT_FREE,   /* Bytes were found changed as the block was freed, */
    RK_HEAP_SEEN_LATER,     /* or at some other time. */
    RK_HEAP_SEEN_OVER_TIME,
} RkHeapSighting;

#define RK_HEAP_SIGHTINGS                                                                          \
    "in-call", "reading", "writing", "accessing", "at-free", "later", "over-time"

/** The functions that belong together, such as new[] and delete[]. */
typedef enum {
    RK_HEAP_MALLOC,
    RK_HEAP_NEW,
    RK_HEAP_NEW_ARRAY,
} RkHeapFamily;

#define RK_HEAP_FAMILIES "malloc", "new", "new[]"

/** How a process is related to its rank. */
typedef enum {
    RK_HEAP_OF_RANK,
    RK_HEAP_OF_FORK,    /* A child that runs the rank's program. */
    RK_HEAP_OF_COMMAND, /* A descendant that has executed a program. */
} RkHeapProcess;

#define RK_HEAP_PROCESSES "rank", "fork", "command"

enum {
    RK_HEAP_LAYOUT_VERSION = 2,
    RK_HEAP_SHARDS = 64,
    RK_HEAP_NATIVE_FRAMES = 32,
    RK_HEAP_PYTHON_FRAMES = 16,
    RK_HEAP_MAX_FRAMES = RK_HEAP_NATIVE_FRAMES + RK_HEAP_PYTHON_FRAMES,
    RK_HEAP_ZONE_BYTES = 16, /* The least that is kept clear on each side of a block. */
    RK_HEAP_LEAST_PEAKS = 5, /* A site that has risen less often has not grown. */
};

/** A block that is in use, or was freed lately. */
typedef struct {
    uint64_t address; /* 0 in an empty slot. */
    uint64_t size;
    uint32_t allocated, freed; /* Sites. */
    uint32_t checksum;         /* Of the first bytes of a freed block. */
    uint16_t region;           /* If it has guard pages; else 0. */
    uint8_t alignment_bits;
    uint8_t family : 2; /* RkHeapFamily */
    bool is_freed : 1;
    bool is_returned : 1; /* It is freed, and the allocator may have used its memory again. */
    bool is_damaged : 1;  /* That has been reported. */
} RkHeapBlock;

/** One of the hash tables among which the blocks are divided. */
typedef struct {
    RkHeapBlock *slots;
    uint64_t n_slots, n_blocks;
    uint64_t live_bytes;
} __attribute__((aligned(64))) RkHeapShard;

/** A place in the code. Texts are offsets into RkHeapTables.texts, where 0 is the empty one. */
typedef struct {
    uint64_t position; /* An address as its file has it, or a line of Python. */
    uint32_t file;     /* The path of the program, the library or Python's source. */
    uint32_t function; /* Only of Python's code. */
} RkHeapCode;

/** A stack from which blocks are allocated or freed. The site 0 has no frames. */
typedef struct {
    uint32_t
        first; /* In RkHeapTables.frames. Native frames come first, each part innermost first. */
    uint32_t n_frames;
} RkHeapSite;

typedef struct {
    uint64_t version;
    const RkHeapShard *shards;
    const RkHeapSite *sites;
    const uint32_t *frames; /* Indices into @codes. */
    const RkHeapCode *codes;
    const char *texts;
    /* Unless this is NULL, the program has a sanitizer's allocator, and no block is recorded. */
    void (*sanitizers_free)(void *block);
} RkHeapTables;
