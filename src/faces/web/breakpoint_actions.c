/* breakpoint_actions.c: the page's clicks that set, change and delete breakpoints. */
#include "faces/web/endpoint.h"

#include "common/base/error.h"
#include "faces/web/breakpoint_endpoints.h"
#include "front_end/commands/breakpoint_syntax.h"
#include "front_end/render/breakpoint_text.h"
#include "front_end/session/job_breakpoints.h"

// A breakpoint or a tracepoint on a line, in the ranks in focus.
typedef struct {
    char *file;
    uint32_t line;
    char *condition;
    char
        *traced; // Makes it a tracepoint: "EXPRESSION... [if CONDITION]", as the user has typed it.
} RkWebAddBreakpoint;

typedef struct {
    uint32_t number;
    bool is_enabled;
} RkWebEnableBreakpoint;

typedef struct {
    uint32_t number;
    char *condition; // "" removes it.
} RkWebSetCondition;

typedef struct {
    uint32_t number;
    bool only_in_focus; // The other ranks keep it.
} RkWebDeleteBreakpoint;

// A change for the ranks in focus alone.
typedef struct {
    uint32_t number;
    char *text; // A tracepoint's "EXPRESSION... [if CONDITION]", or any other's condition or "".
} RkWebEditBreakpoint;

// clang-format off
static const RkSchema add_schema = RK_SCHEMA(WebAddBreakpoint,
    RK_FIELD(RkWebAddBreakpoint, file, STRING, true),
    RK_FIELD(RkWebAddBreakpoint, line, U32, true),
    RK_FIELD(RkWebAddBreakpoint, condition, STRING),
    RK_FIELD(RkWebAddBreakpoint, traced, STRING));

static const RkSchema enable_schema = RK_SCHEMA(WebEnableBreakpoint,
    RK_FIELD(RkWebEnableBreakpoint, number, U32, true),
    RK_FIELD(RkWebEnableBreakpoint, is_enabled, BOOL, true));

static const RkSchema condition_schema = RK_SCHEMA(WebSetCondition,
    RK_FIELD(RkWebSetCondition, number, U32, true),
    RK_FIELD(RkWebSetCondition, condition, STRING, true));

static const RkSchema delete_schema = RK_SCHEMA(WebDeleteBreakpoint,
    RK_FIELD(RkWebDeleteBreakpoint, number, U32, true),
    RK_FIELD(RkWebDeleteBreakpoint, only_in_focus, BOOL));

static const RkSchema edit_schema = RK_SCHEMA(WebEditBreakpoint,
    RK_FIELD(RkWebEditBreakpoint, number, U32, true),
    RK_FIELD(RkWebEditBreakpoint, text, STRING, true));
// clang-format on

// Returns NULL if the ranks have refused it.
static RkBreakpoint *add_breakpoint(RkWebState *state, const RkBreakpointSpec *spec,
                                    uint32_t counts_from, const RkSelection *ranks, void *response)
{
    g_autofree char *arguments = rk_breakpoint_format_arguments(spec, true);
    RkWebAction action =
        rk_web_action_begin(state, "%s %s", rk_breakpoint_command_name(spec), arguments);
    RkBreakpoint *added =
        rk_session_add_successor(state->session, spec, counts_from, ranks, action.reply.answers);
    rk_web_action_finish(&action, response);
    return added;
}

static bool serve_add(RkWebState *state, const void *request, void *response,
                      GError **error G_GNUC_UNUSED)
{
    const RkWebAddBreakpoint *wanted = request;
    RkBreakpointSpec spec = {.kind = wanted->traced ? RK_BREAKPOINT_TRACE : RK_BREAKPOINT_BREAK,
                             .location =
                                 rk_breakpoint_location_at_line(wanted->file, wanted->line)};
    if (wanted->traced) {
        rk_parse_traced_values(wanted->traced, &spec);
    }
    if (!spec.condition && wanted->condition && *wanted->condition) {
        spec.condition = g_strdup(wanted->condition);
    }
    add_breakpoint(state, &spec, 0, state->session->focus, response);
    rk_schema_clear(&rk_breakpoint_spec_schema, &spec);
    return true;
}

static RkBreakpoint *find_breakpoint(const RkWebState *state, uint32_t number, GError **error)
{
    RkBreakpoint *breakpoint = rk_breakpoint_table_find(state->session->breakpoints, number);
    if (!breakpoint) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "there is no breakpoint %u; `info break` lists them", number);
    }
    return breakpoint;
}

static bool serve_enable(RkWebState *state, const void *request, void *response,
                         GError **error G_GNUC_UNUSED)
{
    const RkWebEnableBreakpoint *change = request;
    RkWebAction action = rk_web_action_begin(
        state, "%s %u", change->is_enabled ? "enable" : "disable", change->number);
    RkBreakpoint *breakpoint = find_breakpoint(state, change->number, &action.error);
    if (breakpoint) {
        rk_session_enable_breakpoint(state->session, breakpoint, NULL, change->is_enabled,
                                     action.reply.answers);
    }
    return rk_web_action_finish(&action, response);
}

static bool serve_condition(RkWebState *state, const void *request, void *response,
                            GError **error G_GNUC_UNUSED)
{
    const RkWebSetCondition *change = request;
    RkWebAction action =
        rk_web_action_begin(state, "condition %u %s", change->number, change->condition);
    RkBreakpoint *breakpoint = find_breakpoint(state, change->number, &action.error);
    if (breakpoint) {
        rk_session_set_condition(state->session, breakpoint, change->condition,
                                 action.reply.answers);
    }
    return rk_web_action_finish(&action, response);
}

static bool has_ranks_out_of_focus(const RkSession *session, const RkBreakpoint *breakpoint)
{
    g_autoptr(RkSelection) others = rk_web_breakpoint_ranks(session, breakpoint, false);
    return others->len > 0;
}

static bool serve_delete(RkWebState *state, const void *request, void *response,
                         GError **error G_GNUC_UNUSED)
{
    const RkWebDeleteBreakpoint *wanted = request;
    RkSession *session = state->session;
    GError *failure = NULL;
    RkBreakpoint *breakpoint = find_breakpoint(state, wanted->number, &failure);
    const RkSelection *ranks =
        breakpoint && wanted->only_in_focus && has_ranks_out_of_focus(session, breakpoint)
            ? session->focus
            : NULL;
    g_autofree char *scope = ranks ? rk_selection_format(ranks, true, SIZE_MAX) : NULL;
    RkWebAction action = scope ? rk_web_action_begin(state, "delete %s::%u", scope, wanted->number)
                               : rk_web_action_begin(state, "delete %u", wanted->number);
    action.error = failure;
    if (breakpoint) {
        rk_session_delete_breakpoint(session, breakpoint, ranks, action.reply.answers);
    }
    return rk_web_action_finish(&action, response);
}

// Gives the ranks in focus @spec in the place of @old. If they refuse it, they keep @old.
static void replace_in_focus(RkWebState *state, const RkBreakpoint *old,
                             const RkBreakpointSpec *spec, void *response)
{
    RkSession *session = state->session;
    g_autoptr(RkSelection) ranks = rk_web_breakpoint_ranks(session, old, true);
    bool is_everywhere = !old->ranks && !has_ranks_out_of_focus(session, old);
    RkBreakpoint *added =
        add_breakpoint(state, spec, old->spec.number, is_everywhere ? NULL : ranks, response);
    if (!added) {
        return;
    }
    added->commands = g_strdupv(old->commands);
    if (old->is_disabled) {
        rk_schema_clear(&rk_command_result_schema, response);
        serve_enable(state, &(RkWebEnableBreakpoint){added->spec.number}, response, NULL);
    }
    rk_schema_clear(&rk_command_result_schema, response);
    serve_delete(state, &(RkWebDeleteBreakpoint){old->spec.number, true}, response, NULL);
}

// All ranks of a breakpoint share its condition, and a tracepoint's values are fixed. So the change
// may need a new breakpoint.
static bool serve_edit(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebEditBreakpoint *edit = request;
    const RkBreakpoint *old = find_breakpoint(state, edit->number, error);
    if (!old) {
        return false;
    }
    g_autoptr(RkSelection) ranks = rk_web_breakpoint_ranks(state->session, old, true);
    if (ranks->len == 0 || !rk_breakpoint_kind_is_in_code(old->spec.kind)) {
        return rk_fail(error, RK_ERROR_USAGE, "no rank in focus has a breakpoint %u in its code",
                       edit->number);
    }
    RkBreakpointSpec *spec = rk_schema_copy(&rk_breakpoint_spec_schema, &old->spec);
    g_clear_pointer(&spec->condition, g_free);
    bool has_new_values = false;
    if (spec->kind == RK_BREAKPOINT_TRACE) {
        g_clear_pointer(&spec->expressions, g_strfreev);
        rk_parse_traced_values(edit->text, spec);
        has_new_values =
            !old->spec.expressions ||
            !g_strv_equal((const char **)spec->expressions, (const char **)old->spec.expressions);
    } else if (*edit->text) {
        spec->condition = g_strdup(edit->text);
    }
    if (has_new_values || has_ranks_out_of_focus(state->session, old)) {
        replace_in_focus(state, old, spec, response);
    } else {
        serve_condition(state,
                        &(RkWebSetCondition){edit->number, spec->condition ? spec->condition : ""},
                        response, NULL);
    }
    rk_schema_free(&rk_breakpoint_spec_schema, spec);
    return true;
}

const RkWebEndpoint rk_web_breakpoint_actions[] = {
    RK_WEB_ACTION("add_breakpoint", &add_schema, serve_add),
    RK_WEB_ACTION("enable_breakpoint", &enable_schema, serve_enable),
    RK_WEB_ACTION("set_condition", &condition_schema, serve_condition),
    RK_WEB_ACTION("delete_breakpoint", &delete_schema, serve_delete),
    RK_WEB_ACTION("edit_breakpoint", &edit_schema, serve_edit),
    {NULL},
};
