/* containers.h: what a list, tuple, set or dict holds, also one of a subclass. These functions read
 * what is stored, whatever methods a subclass has of its own. */
#pragma once

#include "node/python_memory/operand.h"

typedef enum {
    RK_CONTAINER_NONE,
    RK_CONTAINER_LIST,
    RK_CONTAINER_TUPLE,
    RK_CONTAINER_SET,
    RK_CONTAINER_DICT,
} RkContainerKind;

RkContainerKind rk_container_kind(RkHeap *heap, RkOperand operand);

static inline bool rk_container_is_sequence(RkContainerKind kind)
{
    return kind == RK_CONTAINER_LIST || kind == RK_CONTAINER_TUPLE;
}

size_t rk_container_size(RkHeap *heap, RkOperand container);

/** Returns an item of a @sequence of that @kind. @index is less than its size. */
RkOperand rk_sequence_item(RkHeapReading *reading, RkOperand sequence, RkContainerKind kind,
                           size_t index);

/**
 * Returns the RkDictItems of a dict or a set, in the order in which Python goes through them. A
 * set's have no values. Fails with NULL unless all of them can be read.
 */
GArray *rk_container_entries(RkHeapReading *reading, RkOperand container);
