#include "faces/dap/values.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "faces/dap/handles.h"
#include "faces/dap/neovim.h"
#include "front_end/render/variable_text.h"
#include "front_end/session/expressions.h"
#include "front_end/session/sets.h"

// The text has the @key "result" in the response to a watch, and "value" everywhere else.
static json_t *present(RkAdapter *adapter, const RkDapHandle *within, const RkVariable *variable,
                       const char *key)
{
    g_autofree char *text = rk_variable_text_new(variable->values, true).text;
    int number =
        rk_variable_has_parts(variable)
            ? rk_dap_handle_add(adapter, within->ranks, within->depth, rk_variable_copy(variable))
            : 0;
    return json_pack("{s:o, s:i}", key, rk_dap_label(text), "variablesReference", number);
}

json_t *rk_dap_list_scopes(RkAdapter *adapter G_GNUC_UNUSED, const json_t *arguments,
                           GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:[{s:s, s:s, s:O?, s:b}]}", "scopes", "name", "Locals", "presentationHint",
                     "locals", "variablesReference", json_object_get(arguments, "frameId"),
                     "expensive", false);
}

json_t *rk_dap_list_variables(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    RkDapHandle *handle = rk_dap_handle_select(adapter, arguments, "variablesReference", error);
    if (!handle) {
        return NULL;
    }
    g_clear_pointer(&handle->parts, g_ptr_array_unref);
    handle->parts = handle->variable ? rk_variable_list_parts(adapter->session, handle->variable)
                                     : rk_variables_list_locals(adapter->session, handle->ranks);
    g_auto(GStrv) names = rk_neovim_name_parts(adapter, handle->parts);
    json_t *list = json_array();
    RK_FOREACH (const RkVariable, part, handle->parts) {
        json_t *entry = present(adapter, handle, part, "value");
        json_object_update_new(entry, json_pack("{s:s, s:s*}", "name", names[json_array_size(list)],
                                                "evaluateName", part->expression));
        json_array_append_new(list, entry);
    }
    return json_pack("{s:o}", "variables", list);
}

// The rank groups under a variable are made from the values that it had when it was read.
static void read_again(RkAdapter *adapter, RkDapHandle *handle)
{
    if (handle->variable && handle->variable->expression) {
        g_autoptr(RkVariable) old = handle->variable;
        g_autoptr(RkSelection) ranks = rk_variable_ranks(adapter->session, old);
        handle->variable = rk_variable_evaluate(adapter->session, ranks, old->expression);
    }
}

json_t *rk_dap_set_variable(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    RkDapHandle *handle = rk_dap_handle_select(adapter, arguments, "variablesReference", error);
    const RkVariable *found = NULL;
    g_auto(GStrv) names =
        handle && handle->parts ? rk_neovim_name_parts(adapter, handle->parts) : NULL;
    for (size_t i = 0; names && names[i]; i++) {
        const RkVariable *part = handle->parts->pdata[i];
        found = part->expression && g_strcmp0(names[i], rk_json_text(arguments, "name")) == 0
                    ? part
                    : found;
    }
    if (!found) {
        g_set_error(handle ? error : NULL, RK_ERROR, RK_ERROR_USAGE,
                    "this cannot be changed here; use `set var` in the console");
        return NULL;
    }
    g_autoptr(RkSelection) ranks = rk_variable_ranks(adapter->session, found);
    const char *value = rk_json_text(arguments, "value");
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_assign(adapter->session, ranks, found->expression, value ? value : "", answers);
    g_autofree char *failure = rk_dap_format(adapter, answers, true);
    if (*failure) {
        g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET, failure);
        return NULL;
    }
    read_again(adapter, handle);
    g_autoptr(RkVariable) changed =
        rk_variable_evaluate(adapter->session, ranks, found->expression);
    return present(adapter, handle, changed, "value");
}

json_t *rk_dap_evaluate(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const char *expression = rk_json_text(arguments, "expression");
    g_autoptr(RkSelection) focus = rk_session_focus(adapter->session);
    const RkDapHandle *frame = json_object_get(arguments, "frameId")
                                   ? rk_dap_handle_select(adapter, arguments, "frameId", error)
                                   : &(RkDapHandle){focus, -1};
    if (!frame) {
        return NULL;
    }
    expression = expression ? expression : "";
    g_autoptr(RkVariable) variable =
        rk_variable_evaluate(adapter->session, frame->ranks, expression);
    if (rk_variable_has_value(variable)) {
        return present(adapter, frame, variable, "result");
    }
    g_autofree char *failure = rk_variable_text_new(variable->values, true).text;
    g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET,
                        *failure ? failure : "no rank is stopped");
    return NULL;
}
