/* breakpoint_actions.c: the page's clicks that set, change and delete breakpoints. */
#include "faces/web/endpoint.h"

#include "common/base/error.h"
#include "front_end/commands/breakpoint_commands.h"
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
} RkWebDeleteBreakpoint;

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
    RK_FIELD(RkWebDeleteBreakpoint, number, U32, true));
// clang-format on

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
    g_autofree char *arguments = rk_breakpoint_format_arguments(&spec, true);
    RkWebAction action =
        rk_web_action_begin(state, "%s %s", rk_breakpoint_command_name(&spec), arguments);
    rk_session_add_breakpoint(state->session, &spec, state->session->focus, action.reply.answers);
    rk_schema_clear(&rk_breakpoint_spec_schema, &spec);
    return rk_web_action_finish(&action, response);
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
        rk_session_enable_breakpoint(state->session, breakpoint, change->is_enabled,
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

static bool serve_delete(RkWebState *state, const void *request, void *response,
                         GError **error G_GNUC_UNUSED)
{
    uint32_t number = ((const RkWebDeleteBreakpoint *)request)->number;
    RkWebAction action = rk_web_action_begin(state, "delete %u", number);
    RkBreakpoint *breakpoint = find_breakpoint(state, number, &action.error);
    if (breakpoint) {
        rk_session_delete_breakpoint(state->session, breakpoint, NULL, action.reply.answers);
    }
    return rk_web_action_finish(&action, response);
}

const RkWebEndpoint rk_web_breakpoint_actions[] = {
    RK_WEB_ACTION("add_breakpoint", &add_schema, serve_add),
    RK_WEB_ACTION("enable_breakpoint", &enable_schema, serve_enable),
    RK_WEB_ACTION("set_condition", &condition_schema, serve_condition),
    RK_WEB_ACTION("delete_breakpoint", &delete_schema, serve_delete),
    {NULL},
};
