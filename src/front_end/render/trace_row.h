/* trace_row.h: what the ranks have logged at one hit of a tracepoint, in bounded memory. */
#pragma once

#include "common/base/rank_set.h"

typedef struct {
    RkRankSet *ranks;
    char *text;
} RkTraceValue;

typedef struct {
    double number;
    uint32_t rank;
    char *text; /* NULL until a rank has logged a number. */
} RkTraceExtreme;

/** The values of one expression. */
typedef struct {
    GArray *values;      /* RkTraceValue: the different ones, as far as there was room. */
    size_t n_bytes;      /* Of their texts. */
    uint32_t n_unlisted; /* So many ranks have other values. */
    RkTraceExtreme min, max;
    uint32_t n_nans, nan_rank; /* How many ranks have a NaN, and the lowest of them. */
} RkTraceCell;

typedef struct {
    uint32_t hit;
    RkRankSet *ranks;
    size_t n_cells;
    RkTraceCell cells[];
} RkTraceRow;

RkTraceRow *rk_trace_row_new(uint32_t hit, size_t n_cells);

/** @row may be NULL. */
void rk_trace_row_free(RkTraceRow *row);

/** Adds that @ranks have logged @texts, one for each cell. */
void rk_trace_row_add(RkTraceRow *row, const RkRankSet *ranks, char *const *texts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTraceRow, rk_trace_row_free)
