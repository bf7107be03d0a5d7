#include "common/model/difference.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const RkField fields[] = {
    {"kind", RK_FIELD_TEXT, offsetof(RkDifference, kind), true},
    {"visit", RK_FIELD_U32, offsetof(RkDifference, visit), true},
    {"ranks", RK_FIELD_TEXT, offsetof(RkDifference, ranks[0]), true},
    {"at", RK_FIELD_TEXT, offsetof(RkDifference, at[0])},
    {"expression", RK_FIELD_TEXT, offsetof(RkDifference, expression[0])},
    {"value", RK_FIELD_TEXT, offsetof(RkDifference, value[0]), true},
    {"against_ranks", RK_FIELD_TEXT, offsetof(RkDifference, ranks[1]), true},
    {"against_at", RK_FIELD_TEXT, offsetof(RkDifference, at[1])},
    {"against_expression", RK_FIELD_TEXT, offsetof(RkDifference, expression[1])},
    {"against_value", RK_FIELD_TEXT, offsetof(RkDifference, value[1]), true},
    {"index", RK_FIELD_I64, offsetof(RkDifference, index)},
    {"subscripts", RK_FIELD_TEXT, offsetof(RkDifference, subscripts)},
    {"field", RK_FIELD_TEXT, offsetof(RkDifference, field)},
    {"differing", RK_FIELD_I64, offsetof(RkDifference, n_differing)},
    {"compared", RK_FIELD_I64, offsetof(RkDifference, n_compared)},
    {"differing_ranks", RK_FIELD_TEXT, offsetof(RkDifference, differing_ranks)},
    {NULL},
};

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

static const char *name_ranks(const char *ranks)
{
    return rk_text_intern_printf("rank%s %s", strpbrk(ranks, "-,") ? "s" : "", ranks);
}

const char *rk_difference_describe(const RkDifference *difference)
{
    const char *const *ranks = difference->ranks, *const *value = difference->value;
    if (!difference->n_differing) {
        return rk_text_intern_printf("%s %s, while in the other run %s %s", name_ranks(ranks[0]),
                                     value[0], name_ranks(ranks[1]), value[1]);
    }
    const char *subscripts = difference->subscripts ? difference->subscripts : "",
               *field = difference->field ? difference->field : "";
    g_autoptr(GString) text = g_string_new(difference->expression[0]);
    if (*subscripts) {
        g_string_printf(text, "element %s%s of %s", subscripts, field, difference->expression[0]);
    }
    g_string_append_printf(text, "%s is %s in %s, against %s", *subscripts ? "" : field, value[0],
                           name_ranks(ranks[0]), value[1]);
    g_string_append_printf(text, ranks[0] == ranks[1] ? "" : " in %s", name_ranks(ranks[1]));
    if (difference->n_compared > 1) {
        g_string_append_printf(text, "; %" PRId64 " of %" PRId64 " elements differ%s",
                               difference->n_differing, difference->n_compared,
                               difference->n_differing == 1 ? "s" : "");
        g_string_append_printf(text, difference->differing_ranks == ranks[0] ? "" : ", in %s",
                               name_ranks(difference->differing_ranks));
    }
    if (difference->largest_error > 0) {
        char error[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(
            text, "; the %serror is %s", difference->n_differing > 1 ? "largest " : "",
            g_ascii_formatd(error, sizeof error, "%.3g", difference->largest_error));
    }
    return rk_text_intern(text->str);
}
