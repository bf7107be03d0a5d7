/* layout.h: how an array is distributed over ranks. docs/reference/compare.md has the syntax. */
#pragma once

#include "common/model/shape.h"

/** A count of 0 is to be found from the ranks and their arrays. */
typedef struct {
    int64_t length, n_ranks;
    int64_t block; /* Of a block-cyclic axis; 0 if each rank has one block. */
    int64_t ghosts;
    int64_t order; /* The lower, the faster its rank varies; 0 if it was not given. */
} RkLayoutAxis;

typedef struct {
    size_t n_axes; /* 0 for none. */
    RkLayoutAxis axes[RK_MAX_DIMENSIONS];
} RkLayout;

bool rk_layout_parse(const char *text, RkLayout *layout, GError **error);

typedef enum {
    RK_CLAUSE_DIMENSION,
    RK_CLAUSE_DISTRIBUTE,
    RK_CLAUSE_PROC_GRID,
    RK_CLAUSE_DIM_ORDER,
    RK_N_CLAUSES,
} RkClause;

/** Parses the long form of a `decomposition`: each clause's list, or NULL if it was not given. */
bool rk_layout_parse_clauses(char *const clauses[RK_N_CLAUSES], RkLayout *layout, GError **error);

/** Returns the text from which rk_layout_parse() makes @layout. */
char *rk_layout_format(const RkLayout *layout);

/** Returns @layout for a run of @n_ranks that has not been given one. */
RkLayout rk_layout_adapt(RkLayout layout, size_t n_ranks);
