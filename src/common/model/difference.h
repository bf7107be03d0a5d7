/* difference.h: where two runs first differ. */
#pragma once

#include "common/model/json_fields.h"

typedef enum {
    RK_DIFFERENCE_NONE,
    RK_DIFFERENCE_VALUE,
    RK_DIFFERENCE_VISITS, /* The runs came to different places, or one of them ended. */
    RK_DIFFERENCE_HANG,
    RK_DIFFERENCE_EXIT,
    RK_DIFFERENCE_CRASH,
} RkDifferenceKind;

/** It owns its strings and rank sets. In each pair, the first is of the run that is examined. */
typedef struct {
    RkDifferenceKind kind;
    uint32_t visit;
    RkRankSet *ranks[2];
    char *at[2], *expression[2];
    char *value[2]; /* The element's; or in words what that run has done instead. */

    /* Of a difference in values. */
    int64_t index; /* The element's offset; with a layout, in the whole array. */
    char *subscripts, *field;
    int64_t n_differing, n_compared;
    RkRankSet *differing_ranks;
    double largest_error;
    /* With these layouts, which have another order(), nothing differs. NULL for one that stays. */
    char *suggested_layout[2];
} RkDifference;

RkDifference rk_difference_copy(const RkDifference *difference);

/** Makes it all zeros, which is no difference. */
void rk_difference_clear(RkDifference *difference);

/** Frees the string at @field, one of a difference's, and puts @text there, which it takes. */
static inline void rk_difference_set(char **field, char *text)
{
    g_free(*field);
    *field = text;
}

/** Makes @rank the one that has the first differing value on @side. */
void rk_difference_set_rank(RkDifference *difference, size_t side, uint32_t rank);

/** Returns JSON's null for none. */
json_t *rk_difference_to_json(const RkDifference *difference);
bool rk_difference_from_json(const json_t *json, RkDifference *difference, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDifference, rk_difference_clear)
