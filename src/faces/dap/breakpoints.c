#include "faces/dap/breakpoints.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/job_breakpoints.h"

#include "faces/dap/log_point.h"

// Brings @state, which is a Breakpoint of the Debug Adapter Protocol, up to date.
static void refresh(const RkAdapter *adapter, json_t *state)
{
    const RkBreakpoint *breakpoint =
        rk_breakpoint_table_find(adapter->session->breakpoints, rk_json_number(state, "id"));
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
    const char *owner, *key;
    json_t *group, *state;
    json_object_foreach (adapter->breakpoints, owner, group) {
        json_object_foreach (group, key, state) {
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

static void spec_free(gpointer spec)
{
    rk_schema_free(&rk_breakpoint_spec_schema, spec);
}

// Returns NULL unless @request, which may be NULL, is for a log point.
static RkLogPoint *read_log_point(const json_t *request)
{
    const char *message = rk_json_text(request, "logMessage");
    return message && *message ? rk_log_point_parse(message) : NULL;
}

// @request is a SourceBreakpoint or a FunctionBreakpoint of the protocol.
static RkBreakpointSpec *read_spec(const char *location, const json_t *request)
{
    g_autoptr(RkLogPoint) point = read_log_point(request);
    const char *condition = rk_json_text(request, "condition");
    RkBreakpointSpec spec = {.kind = point ? RK_BREAKPOINT_TRACE : RK_BREAKPOINT_BREAK,
                             .location = g_strdup(location),
                             .condition = condition && *condition ? g_strdup(condition) : NULL,
                             .expressions = point ? g_strdupv(point->expressions) : NULL};
    return g_memdup2(&spec, sizeof spec);
}

// Returns a text that is equal for equal specs with equal messages.
static char *make_key(const RkBreakpointSpec *spec, const json_t *request)
{
    g_autoptr(json_t) json = rk_fields_to_json(rk_breakpoint_spec_schema.fields, spec);
    json_object_set(json, "message", json_object_get(request, "logMessage"));
    return json_dumps(json, JSON_COMPACT);
}

// Returns the new breakpoint's state, which has no id if the ranks have refused it.
static json_t *add_breakpoint(RkAdapter *adapter, const RkBreakpointSpec *spec,
                              const json_t *request)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    const RkBreakpoint *breakpoint =
        rk_session_add_breakpoint(adapter->session, spec, NULL, answers);
    json_t *state =
        json_pack("{s:b, s:O*}", "verified", false, "line", json_object_get(request, "line"));
    if (breakpoint && spec->kind == RK_BREAKPOINT_TRACE) {
        // It outlasts the tracepoint, whose last hits may be on their way.
        g_hash_table_insert(adapter->log_points, GUINT_TO_POINTER(breakpoint->spec.number),
                            read_log_point(request));
    }
    if (breakpoint) {
        json_object_set_new(state, "id", json_integer(breakpoint->spec.number));
        refresh(adapter, state);
    } else {
        g_autofree char *failure = g_strdelimit(rk_dap_format(adapter, answers, true), "\n", ' ');
        json_object_set_new(state, "message", rk_dap_label(failure));
    }
    return state;
}

// The user may have deleted it in the editor's console already.
static void delete_breakpoint(RkAdapter *adapter, const json_t *state)
{
    RkBreakpoint *breakpoint =
        rk_breakpoint_table_find(adapter->session->breakpoints, rk_json_number(state, "id"));
    g_autoptr(RkAnswers) unused = rk_answers_new();
    if (breakpoint) {
        rk_session_delete_breakpoint(adapter->session, breakpoint, NULL, unused);
    }
}

// Makes @specs the breakpoints of @owner, which is a file or a kind. @requests has the editor's
// form of each, or is NULL. Returns the response.
static json_t *replace(RkAdapter *adapter, const char *owner, const GPtrArray *specs,
                       const json_t *requests)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(free);
    RK_FOREACH (const RkBreakpointSpec, spec, specs) {
        g_ptr_array_add(keys, make_key(spec, json_array_get(requests, keys->len)));
    }
    json_t *old = json_object_get(adapter->breakpoints, owner), *group = json_object(),
           *list = json_array(), *state;
    const char *key;
    json_object_foreach (old, key, state) {
        if (json_object_get(state, "id") &&
            g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL)) {
            json_object_set(group, key, state);
        } else {
            delete_breakpoint(adapter, state);
        }
    }
    for (size_t i = 0; i < specs->len; i++) {
        if (!json_object_get(group, keys->pdata[i])) {
            json_object_set_new(
                group, keys->pdata[i],
                add_breakpoint(adapter, specs->pdata[i], json_array_get(requests, i)));
        }
        json_array_append(list, json_object_get(group, keys->pdata[i]));
    }
    json_object_set_new(adapter->breakpoints, owner, group);
    return json_pack("{s:o}", "breakpoints", list);
}

json_t *rk_dap_set_breakpoints(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const char *path = rk_json_text(json_object_get(arguments, "source"), "path");
    const json_t *requests = json_object_get(arguments, "breakpoints");
    if (!path) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "a breakpoint needs a file with a path");
        return NULL;
    }
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(spec_free);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const json_t *request = json_array_get(requests, i);
        g_autofree char *location = rk_breakpoint_location_at_line(
            path, rk_json_number(request, "line") + adapter->line_offset);
        g_ptr_array_add(specs, read_spec(location, request));
    }
    return replace(adapter, path, specs, requests);
}

json_t *rk_dap_set_function_breakpoints(RkAdapter *adapter, const json_t *arguments,
                                        GError **error G_GNUC_UNUSED)
{
    const json_t *requests = json_object_get(arguments, "breakpoints");
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(spec_free);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const char *name = rk_json_text(json_array_get(requests, i), "name");
        g_ptr_array_add(specs, read_spec(name ? name : "", json_array_get(requests, i)));
    }
    return replace(adapter, "<functions>", specs, requests);
}

json_t *rk_dap_list_exception_filters(void)
{
    return json_pack(
        "[{s:s, s:s, s:s, s:b, s:s}, {s:s, s:s}, {s:s, s:s}, {s:s, s:s}]", "filter", "exception",
        "label", "Python raise", "description",
        "Where your code raises or receives an exception. An uncaught one always stops.",
        "supportsCondition", true, "conditionDescription", "A class, such as KeyError", "filter",
        "throw", "label", "C++ throw", "filter", "nan", "label", "NaN", "filter", "fpe", "label",
        "NaN, overflow and division by zero");
}

// @type is the condition of Python's filter, or NULL.
static void add_catchpoint(GPtrArray *specs, const char *filter, const char *type)
{
    const char *event = rk_text_matches(filter, "nan fpe exception") ? filter : "throw";
    RkBreakpointSpec spec = {.kind = RK_BREAKPOINT_CATCH,
                             .location = g_strchomp(g_strjoin(
                                 " ", event, g_str_equal(event, "exception") ? type : NULL, NULL))};
    g_ptr_array_add(specs, g_memdup2(&spec, sizeof spec));
}

json_t *rk_dap_set_exception_breakpoints(RkAdapter *adapter, const json_t *arguments,
                                         GError **error)
{
    const json_t *filters = json_object_get(arguments, "filters"),
                 *options = json_object_get(arguments, "filterOptions");
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(spec_free);
    for (size_t i = 0; i < json_array_size(filters); i++) {
        add_catchpoint(specs, json_string_value(json_array_get(filters, i)), NULL);
    }
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *option = json_array_get(options, i);
        add_catchpoint(specs, rk_json_text(option, "filterId"), rk_json_text(option, "condition"));
    }
    RK_FOREACH (const RkBreakpointSpec, spec, specs) {
        if (!rk_breakpoint_check_exception_filter(spec, error)) {
            return NULL;
        }
    }
    return replace(adapter, "<exceptions>", specs, NULL);
}
