/* variables.c: locals and watches, as far as the page has opened them. */
#include "faces/web/web_state.h"

#include "common/base/scoped.h"
#include "front_end/session/value_stats.h"
#include "front_end/session/variables.h"

#include <math.h>

enum {
    MAX_PARTS = 256,
};

typedef struct {
    RkSession *session;
    const char *ranks;  // That were asked.
    const json_t *open; // Has a key for each variable whose parts are wanted.
} Listing;

static json_t *describe_spread(const RkVariable *variable)
{
    g_autoptr(GArray) columns = rk_value_stats_columns(variable->values);
    json_t *list = json_array();
    RK_FOREACH_VALUE (const RkColumn, column, columns) {
        json_array_append_new(list, isnan(column->low)
                                        ? json_null()
                                        : json_pack("[f, f]", column->low, column->high));
    }
    return list;
}

// Two runs have equal digests if each rank prints the same, or all of both do.
static json_t *digest(const RkVariable *variable)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    rk_answers_sort(variable->values);
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        g_autofree char *ranks = rk_rank_set_format(value->ranks),
                        *line = g_strjoin("\n", variable->values->items->len > 1 ? ranks : "",
                                          value->text, "", NULL);
        g_checksum_update(sum, (guchar *)line, -1);
    }
    return json_string(g_checksum_get_string(sum));
}

static json_t *describe_all(const Listing *listing, const GPtrArray *variables, const char *parent);

static json_t *describe(const Listing *listing, const RkVariable *variable, const char *parent)
{
    g_autofree char *key = g_strjoin("\n", parent, variable->name, NULL),
                    *text = rk_variable_describe(variable);
    g_autoptr(RkSelection) ranks = rk_variable_ranks(listing->session, variable);
    g_autofree char *whose = rk_selection_format(ranks, true, SIZE_MAX);
    bool has_parts = rk_variable_has_parts(variable), has_value = false;
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        has_value |= !value->error;
    }
    g_autoptr(GPtrArray) parts = has_parts && json_object_get(listing->open, key)
                                     ? rk_variable_list_parts(listing->session, variable)
                                     : NULL;
    return json_pack("{s:s, s:o, s:s*, s:s, s:b, s:o, s:b, s:o, s:o, s:b, s:o*, s:i}", "key", key,
                     "name", rk_json_printable(variable->name), "expression", variable->expression,
                     "ranks", whose, "partial", !g_str_equal(whose, listing->ranks), "text",
                     rk_json_printable(text), "error", !has_value, "spread",
                     describe_spread(variable), "digest", digest(variable), "opens", has_parts,
                     "parts", parts ? describe_all(listing, parts, key) : NULL, "omitted",
                     parts ? (int)(MAX(parts->len, MAX_PARTS) - MAX_PARTS) : 0);
}

static json_t *describe_all(const Listing *listing, const GPtrArray *variables, const char *parent)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(variables->len, MAX_PARTS); i++) {
        json_array_append_new(list, describe(listing, variables->pdata[i], parent));
    }
    return list;
}

json_t *rk_ask_variables(RkWebState *web_state, const json_t *question, GError **error)
{
    g_autoptr(RkSelection) chosen = rk_web_state_select(web_state, question, error);
    if (!chosen) {
        return NULL;
    }
    g_autoptr(RkSelection) ranks = rk_selection_in(chosen, "stopped");
    const json_t *expressions = json_object_get(question, "watches");
    g_autoptr(GPtrArray) watches = g_ptr_array_new_with_free_func((GDestroyNotify)rk_variable_free);
    for (size_t i = 0; i < json_array_size(expressions); i++) {
        const char *expression = json_string_value(json_array_get(expressions, i));
        g_ptr_array_add(
            watches, rk_variable_evaluate(web_state->session, ranks, expression ? expression : ""));
    }
    g_autoptr(GPtrArray) locals = json_is_true(json_object_get(question, "locals"))
                                      ? rk_variables_list_locals(web_state->session, ranks)
                                      : g_ptr_array_new();
    g_autofree char *asked = rk_selection_format(ranks, true, SIZE_MAX);
    Listing listing = {web_state->session, asked, json_object_get(question, "open")};
    return json_pack("{s:o, s:o}", "watches", describe_all(&listing, watches, "watch"), "locals",
                     describe_all(&listing, locals, "local"));
}
