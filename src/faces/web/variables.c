#include "faces/web/variables.h"

#include "common/base/scoped.h"
#include "faces/web/web_messages.h"
#include "front_end/compare/printed_values.h"
#include "front_end/render/value_stats.h"
#include "front_end/render/variable_text.h"
#include "front_end/session/variables.h"

#include <math.h>

enum {
    MAX_PARTS = 256,
};

typedef struct {
    char **watches;
    bool locals;
    char *ranks;  // NULL for the focus.
    json_t *open; // Has the key of each variable whose parts are wanted.
} RkWebVariablesRequest;

typedef struct {
    char *key; // The names from its root down to it.
    char *name, *expression;
    json_t *selection; // The ranks that have it.
    bool partial;      // Some of the ranks that were asked lack it.
    bool is_rank_group;
    char *text;
    bool error;
    json_t *columns; // Of its sparkline.
    char *digest;    // See front_end/compare/printed_values.h.
    bool is_whole;   // The text has all parts of the value in all ranks that were asked.
    bool opens;
    GPtrArray *parts; // RkWebVariable, if it is open.
    uint32_t omitted; // The number of further parts.
} RkWebVariable;

typedef struct {
    GPtrArray *watches, *locals; // RkWebVariable
} RkWebVariables;

// clang-format off
const RkSchema rk_web_variables_request_schema = RK_SCHEMA(WebVariablesRequest,
    RK_FIELD(RkWebVariablesRequest, watches, STRINGS, true),
    RK_FIELD(RkWebVariablesRequest, locals, BOOL),
    RK_FIELD(RkWebVariablesRequest, ranks, STRING),
    RK_FIELD(RkWebVariablesRequest, open, JSON, .typescript = "Record<string, true>"));

static const RkSchema variable_schema = RK_SCHEMA(WebVariable,
    RK_FIELD(RkWebVariable, key, STRING, true),
    RK_FIELD(RkWebVariable, name, STRING, true),
    RK_FIELD(RkWebVariable, expression, STRING),
    RK_SELECTION_FIELD(RkWebVariable, selection),
    RK_FIELD(RkWebVariable, partial, BOOL, true),
    RK_FIELD(RkWebVariable, is_rank_group, BOOL),
    RK_FIELD(RkWebVariable, text, STRING, true),
    RK_FIELD(RkWebVariable, error, BOOL, true),
    RK_FIELD(RkWebVariable, columns, JSON, true, .typescript = "([number, number] | null)[]"),
    RK_FIELD(RkWebVariable, digest, STRING, true),
    RK_FIELD(RkWebVariable, is_whole, BOOL, true),
    RK_FIELD(RkWebVariable, opens, BOOL, true),
    RK_FIELD(RkWebVariable, parts, LIST, .schema = &variable_schema),
    RK_FIELD(RkWebVariable, omitted, U32, true));

const RkSchema rk_web_variables_schema = RK_SCHEMA(WebVariables,
    RK_FIELD(RkWebVariables, watches, LIST, true, .schema = &variable_schema),
    RK_FIELD(RkWebVariables, locals, LIST, true, .schema = &variable_schema));
// clang-format on

typedef struct {
    RkSession *session;
    const RkSelection *asked;
    const json_t *open;
} Listing;

static json_t *list_columns(const RkVariable *variable)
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

static GPtrArray *describe_all(const Listing *listing, const GPtrArray *variables,
                               const char *parent_key);

static RkWebVariable describe(const Listing *listing, const RkVariable *variable,
                              const char *parent_key)
{
    RkVariableText line = rk_variable_text_new(variable->values, false);
    g_autofree char *text = line.text;
    g_autoptr(RkSelection) ranks = rk_variable_ranks(listing->session, variable),
                           lacking = rk_selection_subtract(listing->asked, ranks);
    bool has_format = variable->children.expression && *variable->children.expression == '/';
    RkWebVariable item = {.key = g_strjoin("\n", parent_key, variable->name, NULL),
                          .name = rk_web_printable(variable->name),
                          .expression = g_strdup(variable->expression),
                          .selection = rk_web_selection_to_json(ranks),
                          .partial = lacking->len > 0,
                          .is_rank_group = variable->is_rank_group,
                          .text = rk_web_printable(text),
                          .error = !rk_variable_has_value(variable),
                          .columns = list_columns(variable),
                          .digest = rk_printed_values_digest(variable->values, has_format),
                          .is_whole = lacking->len == 0 && !line.is_abridged &&
                                      rk_printed_values_are_whole(variable->values),
                          .opens = rk_variable_has_parts(variable)};
    if (item.opens && json_object_get(listing->open, item.key)) {
        g_autoptr(GPtrArray) parts = rk_variable_list_parts(listing->session, variable);
        item.parts = describe_all(listing, parts, item.key);
        item.omitted = MAX(parts->len, MAX_PARTS) - MAX_PARTS;
    }
    return item;
}

static GPtrArray *describe_all(const Listing *listing, const GPtrArray *variables,
                               const char *parent_key)
{
    GPtrArray *list = g_ptr_array_new();
    for (size_t i = 0; i < MIN(rk_list_length(variables), MAX_PARTS); i++) {
        RkWebVariable item = describe(listing, variables->pdata[i], parent_key);
        g_ptr_array_add(list, g_memdup2(&item, sizeof item));
    }
    return list;
}

bool rk_web_serve_variables(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebVariablesRequest *wanted = request;
    g_autoptr(RkSelection) chosen = rk_web_select_ranks(state, wanted->ranks, error);
    if (!chosen) {
        return false;
    }
    g_autoptr(RkSelection) ranks = rk_selection_in_state(chosen, RK_IS_STOPPED);
    g_autoptr(GPtrArray) watches = g_ptr_array_new_with_free_func((GDestroyNotify)rk_variable_free);
    for (char **expression = wanted->watches; *expression; expression++) {
        g_ptr_array_add(watches, rk_variable_evaluate(state->session, ranks, *expression));
    }
    g_autoptr(GPtrArray) locals =
        wanted->locals ? rk_variables_list_locals(state->session, ranks) : NULL;
    Listing listing = {state->session, ranks, wanted->open};
    *(RkWebVariables *)response = (RkWebVariables){describe_all(&listing, watches, "watch"),
                                                   describe_all(&listing, locals, "local")};
    return true;
}
