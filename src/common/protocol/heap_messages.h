/* heap_messages.h: the request and the answer of the command `heap`. */
#pragma once

#include "common/model/heap_facts.h"
#include "common/protocol/inspect_messages.h"

/** Asks what a pointer points into, or where an array lies. The answer is an RkPointerTarget. */
typedef struct {
    char *expression;
} RkPointerRequest;

typedef enum {
    RK_POINTER_INTO_BLOCK, /* Or just beside it. */
    RK_POINTER_NULL,
    RK_POINTER_INTO_STACK,
    RK_POINTER_INTO_FILE,
    RK_POINTER_UNMAPPED,
    RK_POINTER_ELSEWHERE,
    /* These are refusals. */
    RK_POINTER_NO_ADDRESS,
    RK_POINTER_UNRECORDED,
    RK_POINTER_UNREADABLE_RECORD,
} RkPointerTargetKind;

/** It has no address, so that ranks with alike blocks share it. */
typedef struct {
    RkPointerTargetKind kind;
    const char *file; /* The name of the mapped file. Interned. */

    /* Of a block. */
    int64_t size, offset;
    RkHeapFamily family;
    bool is_freed;
    GPtrArray *allocated, *freed; /* RkPlace, innermost first. */
} RkPointerTarget;

extern const RkSchema rk_pointer_request_schema, rk_pointer_target_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_heap_answers[];
