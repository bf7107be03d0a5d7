/* breakpoints.c: the editor sends all breakpoints of a file each time. Those that stay are left
 * alone. */
#include "faces/dap/adapter.h"

#include "common/base/error.h"

#include <string.h>

static void refresh(const RkAdapter *adapter, json_t *state)
{
    const RkBreakpoint *breakpoint =
        rk_session_find_breakpoint(adapter->session, rk_message_number(state, "id"));
    if (!breakpoint) {
        return;
    }
    json_object_set_new(state, "verified", json_boolean(breakpoint->is_placed));
    json_object_del(state, "message");
    if (breakpoint->advice) {
        g_autofree char *line = g_strdelimit(g_strdup(breakpoint->advice), "\n", ' ');
        json_object_set_new(state, "message", rk_dap_label(line));
    }
    if (breakpoint->line && json_object_get(state, "line")) {
        json_object_set_new(state, "line", json_integer(breakpoint->line - adapter->line_offset));
    }
}

void rk_dap_update_breakpoints(RkAdapter *adapter)
{
    const char *owner, *command;
    json_t *group, *state;
    json_object_foreach (adapter->breakpoints, owner, group) {
        json_object_foreach (group, command, state) {
            g_autoptr(json_t) before = json_copy(state);
            refresh(adapter, state);
            if (!json_equal(before, state)) {
                rk_wire_emit(
                    &adapter->wire, "breakpoint",
                    json_pack("{s:s, s:o}", "reason", "changed", "breakpoint", json_copy(state)));
            }
        }
    }
}

static json_t *plant(RkAdapter *adapter, const char *command, const json_t *wish)
{
    uint32_t before = adapter->session->last_breakpoint;
    g_auto(RkReply) reply = rk_session_execute_on(adapter->session, NULL, command);
    json_t *state =
        json_pack("{s:b, s:O*}", "verified", false, "line", json_object_get(wish, "line"));
    if (adapter->session->last_breakpoint == before) {
        g_autofree char *failure =
            g_strdelimit(rk_dap_format(adapter, reply.answers, true), "\n", ' ');
        json_object_set_new(state, "message", rk_dap_label(failure));
        return state;
    }
    json_object_set_new(state, "id", json_integer(adapter->session->last_breakpoint));
    refresh(adapter, state);
    return state;
}

// A log point's expressions stand in braces.
static char *format_command(const char *location, const json_t *wish)
{
    const char *message = rk_message_text(wish, "logMessage"),
               *condition = rk_message_text(wish, "condition");
    GString *command = g_string_new(NULL);
    g_string_printf(command, "%s %s", message ? "trace" : "break", location);
    g_auto(GStrv) pieces = g_strsplit_set(message ? message : "", "{}", -1);
    for (size_t i = 1; i < g_strv_length(pieces); i += 2) {
        g_string_append_printf(command, " %s,", pieces[i]);
    }
    if (condition && *condition) {
        g_string_append_printf(command, " if %s", condition);
    }
    return g_string_free(command, false);
}

// Makes @owner's breakpoints those that @commands set, one for each of @wishes.
static json_t *replace(RkAdapter *adapter, const char *owner, const GPtrArray *commands,
                       const json_t *wishes)
{
    json_t *old = json_object_get(adapter->breakpoints, owner), *group = json_object(),
           *list = json_array(), *state;
    const char *command;
    json_object_foreach (old, command, state) {
        if (json_object_get(state, "id") &&
            g_ptr_array_find_with_equal_func((GPtrArray *)commands, command, g_str_equal, NULL)) {
            json_object_set(group, command, state);
        } else if (json_object_get(state, "id")) {
            g_autofree char *line =
                g_strdup_printf("delete %d", (int)rk_message_number(state, "id"));
            RkReply reply = rk_session_execute_on(adapter->session, NULL, line);
            rk_reply_clear(&reply);
        }
    }
    for (size_t i = 0; i < commands->len; i++) {
        if (!json_object_get(group, commands->pdata[i])) {
            json_object_set_new(group, commands->pdata[i],
                                plant(adapter, commands->pdata[i], json_array_get(wishes, i)));
        }
        json_array_append(list, json_object_get(group, commands->pdata[i]));
    }
    json_object_set_new(adapter->breakpoints, owner, group);
    return json_pack("{s:o}", "breakpoints", list);
}

json_t *rk_dap_set_breakpoints(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const char *path = rk_message_text(json_object_get(arguments, "source"), "path");
    const json_t *wishes = json_object_get(arguments, "breakpoints");
    if (!path) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "a breakpoint needs a file with a path");
        return NULL;
    }
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(wishes); i++) {
        const json_t *wish = json_array_get(wishes, i);
        g_autofree char *location =
            g_strdup_printf(strchr(path, ' ') ? "'%s':%d" : "%s:%d", path,
                            (int)rk_message_number(wish, "line") + adapter->line_offset);
        g_ptr_array_add(commands, format_command(location, wish));
    }
    return replace(adapter, path, commands, wishes);
}

json_t *rk_dap_set_function_breakpoints(RkAdapter *adapter, const json_t *arguments,
                                        GError **error G_GNUC_UNUSED)
{
    const json_t *wishes = json_object_get(arguments, "breakpoints");
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(wishes); i++) {
        const char *name = rk_message_text(json_array_get(wishes, i), "name");
        g_ptr_array_add(commands, format_command(name ? name : "", json_array_get(wishes, i)));
    }
    return replace(adapter, "<functions>", commands, wishes);
}

json_t *rk_dap_set_exception_breakpoints(RkAdapter *adapter, const json_t *arguments,
                                         GError **error G_GNUC_UNUSED)
{
    const char *command = "catch throw";
    return replace(adapter, "<exceptions>",
                   &(GPtrArray){(gpointer *)&command,
                                json_array_size(json_object_get(arguments, "filters")) > 0},
                   NULL);
}
