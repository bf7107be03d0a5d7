#include "common/model/difference.h"

#include <math.h>

static const RkEnum kinds =
    RK_ENUM(DifferenceKind, "none", "value", "visits", "hang", "exit", "crash");

static const RkField fields[] = {
    {"kind", RK_FIELD_ENUM, offsetof(RkDifference, kind), true, .enumeration = &kinds},
    {"visit", RK_FIELD_U32, offsetof(RkDifference, visit), true},
    {"ranks", RK_FIELD_RANKS, offsetof(RkDifference, ranks[0]), true},
    {"at", RK_FIELD_STRING, offsetof(RkDifference, at[0])},
    {"expression", RK_FIELD_STRING, offsetof(RkDifference, expression[0])},
    {"value", RK_FIELD_STRING, offsetof(RkDifference, value[0]), true},
    {"against_ranks", RK_FIELD_RANKS, offsetof(RkDifference, ranks[1]), true},
    {"against_at", RK_FIELD_STRING, offsetof(RkDifference, at[1])},
    {"against_expression", RK_FIELD_STRING, offsetof(RkDifference, expression[1])},
    {"against_value", RK_FIELD_STRING, offsetof(RkDifference, value[1]), true},
    {"index", RK_FIELD_I64, offsetof(RkDifference, index)},
    {"subscripts", RK_FIELD_STRING, offsetof(RkDifference, subscripts)},
    {"field", RK_FIELD_STRING, offsetof(RkDifference, field)},
    {"differing", RK_FIELD_I64, offsetof(RkDifference, n_differing)},
    {"compared", RK_FIELD_I64, offsetof(RkDifference, n_compared)},
    {"differing_ranks", RK_FIELD_RANKS, offsetof(RkDifference, differing_ranks)},
    {"suggested_layout", RK_FIELD_STRING, offsetof(RkDifference, suggested_layout[0])},
    {"against_suggested_layout", RK_FIELD_STRING, offsetof(RkDifference, suggested_layout[1])},
    {NULL},
};

static const RkSchema schema = {"Difference", sizeof(RkDifference), fields};

RkDifference rk_difference_copy(const RkDifference *difference)
{
    g_autofree RkDifference *copy = rk_schema_copy(&schema, difference);
    return *copy;
}

void rk_difference_clear(RkDifference *difference)
{
    rk_schema_clear(&schema, difference);
    *difference = (RkDifference){0};
}

void rk_difference_set_rank(RkDifference *difference, size_t side, uint32_t rank)
{
    rk_rank_set_free(difference->ranks[side]);
    difference->ranks[side] = rk_rank_set_new_single(rank);
}

json_t *rk_difference_to_json(const RkDifference *difference)
{
    json_t *json = difference->kind ? rk_fields_to_json(fields, difference) : json_null();
    if (difference->n_differing) {
        json_object_set_new(json, "index", json_integer(difference->index));
    }
    if (difference->largest_error > 0 && isfinite(difference->largest_error)) {
        json_object_set_new(json, "largest_error", json_real(difference->largest_error));
    }
    return json;
}

bool rk_difference_from_json(const json_t *json, RkDifference *difference, GError **error)
{
    difference->largest_error = json_number_value(json_object_get(json, "largest_error"));
    return !json || json_is_null(json) || rk_fields_from_json(fields, json, difference, error);
}
