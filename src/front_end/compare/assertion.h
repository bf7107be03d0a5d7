/* assertion.h: a value that is compared between two runs at each visit of a place. */
#pragma once

#include "front_end/compare/layout.h"

/** In each pair, the first is of the run that is examined. The strings are borrowed. */
typedef struct {
    const char *at[2], *expression[2];
    RkLayout layout[2];
    uint32_t n_visits, n_failed, n_incomplete; /* The most by any rank. */
} RkAssertion;

static inline RkAssertion *rk_assertion_at(const GArray *assertions, size_t index)
{
    return &g_array_index(assertions, RkAssertion, index);
}

/** A place is known by the index of the first assertion there. Returns the place of @index. */
size_t rk_assertions_find_place(const GArray *assertions, size_t index);
