/* trace_table.h: the hits of one tracepoint in one run. Its memory grows with the ranks, and not
 * with the hits: it keeps the first and the last rows, and of all hits only what a plot needs. */
#pragma once

#include "common/protocol/answers.h"
#include "common/protocol/breakpoint_messages.h"
#include "front_end/render/series.h"
#include "front_end/render/trace_row.h"

enum {
    RK_TRACE_END_ROWS = 250, /* So many are kept at each end. */
    RK_TRACE_MAX_CURVES = 8, /* Up to so many ranks have a curve each. */
};

typedef struct {
    uint32_t rank, last_hit;
    char **last;  /* What it has logged at that hit. */
    RkBin *range; /* For each column, of all its hits. */
} RkTraceTableRank;

typedef struct {
    char *title;
    /* By hit, from position 0 for the first: of all ranks, and of those that are first in
     * the table's list. */
    RkSeries all, curves[RK_TRACE_MAX_CURVES];
} RkTraceColumn;

typedef struct {
    uint32_t number;
    const char *app; /* Interned. */
    uint32_t run;    /* Of that application, from 1. */
    char *subject;   /* Its location and condition, or NULL. */
    RkTraceColumn *columns;
    size_t n_columns;
    GPtrArray *ranks;     /* RkTraceTableRank, in the order of their first hits. */
    GHashTable *position; /* From a rank to its index there, plus 1. */
    uint64_t n_hits;      /* Of all ranks together. */
    uint32_t last_hit;    /* The highest of any rank. */
    RkTraceRow *rows[2 * RK_TRACE_END_ROWS];
} RkTraceTable;

/** Returns an empty table for hits like those in @first. @spec may be NULL. */
RkTraceTable *rk_trace_table_new(const RkAnswer *first, uint32_t run, const RkBreakpointSpec *spec);
void rk_trace_table_free(RkTraceTable *table);

/** Adds the hits in @answer. */
void rk_trace_table_add(RkTraceTable *table, const RkAnswer *answer);

/** Returns the row of @hit, or NULL if that is not kept. */
const RkTraceRow *rk_trace_table_row(const RkTraceTable *table, uint32_t hit);

/** Returns the index of @rank, which has had a hit, in the table's list. */
size_t rk_trace_table_find_rank(const RkTraceTable *table, uint32_t rank);
