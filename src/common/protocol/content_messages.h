/* content_messages.h: what a value holds beyond its printed form, which may be cut or rounded.
 *
 * A value's content is a row of positions: its numbers and texts, in order. Ranks merge by the
 * digest of that row. Where two digests differ, the front end finds the first position that does by
 * asking for the digests of ever shorter runs. */
#pragma once

#include "common/model/array_summary.h"

enum {
    RK_CONTENT_RUNS = 1024,
};

/** Where a value first differs from that of another rank, which prints alike. */
typedef struct {
    uint32_t other_rank;
    const char *other_app; /* NULL if it is the same. */
    /* Of that position, such as "[3].x"; "" for the whole. Both are NULL past the value's end. */
    char *name, *text;
    char *other_name, *other_text;
    uint32_t other_thread; /* As in RkAnswer. */
} RkContentDifference;

typedef struct {
    uint64_t digest;
    int64_t n_positions;
    bool is_partial; /* Some of the value was not read, so equal digests prove nothing. */
    RkArraySummary
        *array;  /* If the value is a tensor or one of NumPy's arrays, or a long row of numbers. */
    bool is_cut; /* Its text leaves some of it out. */
    int64_t n_elements, n_characters; /* Of an array, container or string; 0 if not known. */

    /* The front end sets these. Without them the digest is shown, so that no two lines merge. */
    bool is_told_apart; /* From the other ranks' values, by its text or by @difference. */
    RkContentDifference *difference;
} RkContent;

/** Asks about the value with this @digest, which the last request has read. */
typedef struct {
    uint64_t digest;
    int64_t first;
    int64_t step; /* The length of each run. With 0, the position @first itself is wanted. */
} RkContentRequest;

typedef struct {
    GBytes *sums;      /* A uint64_t for each of RK_CONTENT_RUNS runs. */
    char *name, *text; /* As in RkContentDifference. */
} RkContentPart;

extern const RkSchema rk_content_schema, rk_content_request_schema, rk_content_part_schema;
