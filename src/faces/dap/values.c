/* values.c: variables, watches and hovers, and the numbers by which the editor knows them. */
#include "faces/dap/adapter.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

int rk_dap_add_handle(RkAdapter *adapter, const RkSelection *ranks, int depth, RkVariable *variable)
{
    RkDapHandle handle = {rk_selection_copy(ranks), depth, variable};
    g_hash_table_insert(adapter->handles, GINT_TO_POINTER(++adapter->last_handle),
                        g_memdup2(&handle, sizeof handle));
    return adapter->last_handle;
}

void rk_dap_handle_free(RkDapHandle *handle)
{
    g_array_unref(handle->ranks);
    g_clear_pointer(&handle->variable, rk_variable_free);
    g_clear_pointer(&handle->parts, g_ptr_array_unref);
    g_free(handle);
}

RkDapHandle *rk_dap_enter(RkAdapter *adapter, const json_t *arguments, const char *key,
                          GError **error)
{
    RkDapHandle *handle =
        g_hash_table_lookup(adapter->handles, GINT_TO_POINTER(rk_message_number(arguments, key)));
    if (!handle) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "that frame is gone; choose one of a stopped thread");
    } else if (handle->depth > 0 || (handle->depth == 0 && adapter->has_chosen_frames)) {
        g_autoptr(RkAnswers) unheard = rk_answers_new();
        rk_session_steer(adapter->session, handle->ranks,
                         json_pack("{s:s, s:i}", "op", "depth", "number", handle->depth), unheard);
        adapter->has_chosen_frames = true;
    }
    return handle;
}

// The editor has one name for the text in a watch, and another in a list.
static json_t *present(RkAdapter *adapter, const RkDapHandle *within, const RkVariable *variable,
                       const char *key)
{
    g_autofree char *text = rk_variable_describe(variable);
    int number =
        rk_variable_has_parts(variable)
            ? rk_dap_add_handle(adapter, within->ranks, within->depth, rk_variable_copy(variable))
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
    RkDapHandle *handle = rk_dap_enter(adapter, arguments, "variablesReference", error);
    if (!handle) {
        return NULL;
    }
    g_clear_pointer(&handle->parts, g_ptr_array_unref);
    handle->parts = handle->variable ? rk_variable_list_parts(adapter->session, handle->variable)
                                     : rk_variables_list_locals(adapter->session, handle->ranks);
    json_t *list = json_array();
    RK_FOREACH (const RkVariable, part, handle->parts) {
        json_t *entry = present(adapter, handle, part, "value");
        json_object_update_new(
            entry, json_pack("{s:s, s:s*}", "name", part->name, "evaluateName", part->expression));
        json_array_append_new(list, entry);
    }
    return json_pack("{s:o}", "variables", list);
}

// Its parts are made from what it held when it was read.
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
    RkDapHandle *handle = rk_dap_enter(adapter, arguments, "variablesReference", error);
    const RkVariable *found = NULL;
    for (size_t i = 0; handle && handle->parts && i < handle->parts->len; i++) {
        const RkVariable *part = handle->parts->pdata[i];
        found = part->expression && g_strcmp0(part->name, rk_message_text(arguments, "name")) == 0
                    ? part
                    : found;
    }
    if (!found) {
        g_set_error(handle ? error : NULL, RK_ERROR, RK_ERROR_USAGE,
                    "this cannot be changed here; use `set var` in the console");
        return NULL;
    }
    g_autoptr(RkSelection) ranks = rk_variable_ranks(adapter->session, found);
    g_autofree char *line = g_strconcat("set var ", found->expression, " = ",
                                        rk_message_text(arguments, "value"), NULL);
    g_auto(RkReply) reply = rk_session_execute_on(adapter->session, ranks, line);
    g_autofree char *failure = rk_dap_format(adapter, reply.answers, true);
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
    const char *expression = rk_message_text(arguments, "expression");
    if (expression && rk_text_matches(rk_message_text(arguments, "context"), "repl")) {
        return rk_dap_run_command(adapter, arguments, error);
    }
    g_autoptr(RkSelection) focus = rk_session_focus(adapter->session);
    const RkDapHandle *frame = json_object_get(arguments, "frameId")
                                   ? rk_dap_enter(adapter, arguments, "frameId", error)
                                   : &(RkDapHandle){focus, -1};
    if (!frame) {
        return NULL;
    }
    g_autoptr(RkVariable) variable =
        rk_variable_evaluate(adapter->session, frame->ranks, expression ? expression : "");
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        if (!value->error) {
            return present(adapter, frame, variable, "result");
        }
    }
    g_autofree char *failure = rk_variable_describe(variable);
    g_set_error_literal(error, RK_ERROR, RK_ERROR_TARGET,
                        *failure ? failure : "no rank is stopped");
    return NULL;
}
