#include "faces/web/breakpoint_endpoints.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/location.h"
#include "front_end/render/breakpoint_text.h"
#include "front_end/session/job_breakpoints.h"

#include <string.h>

typedef struct {
    uint32_t number;
    RkBreakpointKind kind;
    char *label; // The command that sets it, without its condition.
    char *condition;
    bool disabled, placed;
    // Where it is, or is wanted. The file is a path, or the last parts of one. A temporary
    // breakpoint that all its ranks have used up has none.
    const char *file;
    uint32_t line;
    char *advice;
    json_t *ranks;       // NULL if it is in all.
    json_t *in_focus;    // Those of its ranks that are in focus; NULL if there are none.
    uint32_t asked_line; // It differs from @line if that had no code.
    char *traced;        // A tracepoint's values, as a user would type them.
    char *threads;       // NULL for all.
    bool is_temporary, has_commands;
} RkWebBreakpoint;

const RkSchema rk_web_breakpoint_schema = RK_SCHEMA(
    WebBreakpoint, RK_FIELD(RkWebBreakpoint, number, U32, true),
    RK_FIELD(RkWebBreakpoint, kind, ENUM, .enumeration = &rk_breakpoint_kinds),
    RK_FIELD(RkWebBreakpoint, label, STRING, true), RK_FIELD(RkWebBreakpoint, condition, STRING),
    RK_FIELD(RkWebBreakpoint, disabled, BOOL), RK_FIELD(RkWebBreakpoint, placed, BOOL),
    RK_FIELD(RkWebBreakpoint, file, TEXT), RK_FIELD(RkWebBreakpoint, line, U32),
    RK_FIELD(RkWebBreakpoint, advice, STRING), RK_SELECTION_FIELD(RkWebBreakpoint, ranks),
    RK_SELECTION_FIELD(RkWebBreakpoint, in_focus), RK_FIELD(RkWebBreakpoint, asked_line, U32),
    RK_FIELD(RkWebBreakpoint, traced, STRING), RK_FIELD(RkWebBreakpoint, threads, STRING),
    RK_FIELD(RkWebBreakpoint, is_temporary, BOOL), RK_FIELD(RkWebBreakpoint, has_commands, BOOL));

// @location is the breakpoint's, or zeros if it has no such form.
static char *make_label(const RkBreakpointSpec *spec, RkLocation location)
{
    g_autofree char *line =
        location.line && *location.file == '/'
            ? g_strdup_printf("%s:%u", rk_text_basename(location.file), location.line)
            : NULL;
    RkBreakpointSpec shown = *spec;
    shown.location = line ? line : spec->location;
    shown.condition = NULL;
    g_autofree char *arguments = rk_breakpoint_format_arguments(&shown, false),
                    *label = g_strjoin(" ", rk_breakpoint_command_name(spec), arguments, NULL);
    return rk_web_printable(label);
}

// Without any comma, a list of values is split at its spaces.
static char *format_traced(const RkBreakpointSpec *spec)
{
    if (spec->kind != RK_BREAKPOINT_TRACE || !spec->expressions) {
        return NULL;
    }
    g_autofree char *list = g_strjoinv(", ", spec->expressions);
    bool needs_comma = g_strv_length(spec->expressions) == 1 && strpbrk(list, " \t");
    return g_strconcat(list, needs_comma ? "," : "", NULL);
}

static RkSelection *select_having(const RkBreakpoint *breakpoint, const RkSelection *all)
{
    return rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all, breakpoint->used_up);
}

RkSelection *rk_web_breakpoint_ranks(const RkSession *session, const RkBreakpoint *breakpoint,
                                     bool is_in_focus)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           having = select_having(breakpoint, all);
    return (is_in_focus ? rk_selection_intersect
                        : rk_selection_subtract)(having, session->focus ? session->focus : all);
}

static RkWebBreakpoint describe(const RkSession *session, const RkBreakpoint *breakpoint)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           having = select_having(breakpoint, all),
                           without = rk_selection_subtract(all, having),
                           in_focus = rk_web_breakpoint_ranks(session, breakpoint, true);
    const RkBreakpointSpec *spec = &breakpoint->spec;
    RkLocation asked;
    if (!rk_breakpoint_kind_is_in_code(spec->kind) || !rk_location_parse(spec->location, &asked)) {
        asked = (RkLocation){0};
    }
    bool is_used_up = breakpoint->used_up->len > 0 && having->len == 0;
    return (RkWebBreakpoint){
        .number = spec->number,
        .kind = spec->kind,
        .label = make_label(spec, asked),
        .condition = g_strdup(spec->condition),
        .disabled = breakpoint->is_disabled,
        .placed = breakpoint->is_placed,
        .file = is_used_up   ? NULL
                : asked.line ? asked.file
                             : breakpoint->file,
        .line = breakpoint->line ? breakpoint->line : asked.line,
        .advice = rk_web_printable(breakpoint->advice),
        .ranks = rk_web_selection_to_json(without->len && !is_used_up ? having : NULL),
        .in_focus = rk_web_selection_to_json(in_focus->len ? in_focus : NULL),
        .asked_line = asked.line,
        .traced = format_traced(spec),
        .threads = g_strdup(spec->threads),
        .is_temporary = spec->is_temporary,
        .has_commands = breakpoint->commands != NULL,
    };
}

GPtrArray *rk_web_list_breakpoints(const RkSession *session)
{
    GPtrArray *list = NULL;
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        *(RkWebBreakpoint *)rk_schema_list_add(&rk_web_breakpoint_schema, &list) =
            describe(session, breakpoint);
    }
    return list;
}

// How often each of some ranks has hit one breakpoint.
typedef struct {
    uint32_t number;
    const char *app;
    RkRankSet *ranks;
    uint32_t hits;
} RkWebHitCount;

typedef struct {
    GPtrArray *counts;
} RkWebHitCounts;

static const RkSchema hit_count_schema =
    RK_SCHEMA(WebHitCount, RK_FIELD(RkWebHitCount, number, U32, true),
              RK_FIELD(RkWebHitCount, app, TEXT, true), RK_FIELD(RkWebHitCount, ranks, RANKS, true),
              RK_FIELD(RkWebHitCount, hits, U32, true));

static const RkSchema hit_counts_schema = RK_SCHEMA(
    WebHitCounts, RK_FIELD(RkWebHitCounts, counts, LIST, true, .schema = &hit_count_schema));

static bool count_hits(RkWebState *state, const void *request G_GNUC_UNUSED, void *response,
                       GError **error G_GNUC_UNUSED)
{
    RkWebHitCounts *result = response;
    RK_FOREACH (const RkBreakpoint, breakpoint, state->session->breakpoints) {
        g_autoptr(RkAnswers) answers =
            rk_session_count_hits(state->session, breakpoint->spec.number);
        RK_FOREACH (const RkAnswer, answer, answers->items) {
            const RkHitCount *count = rk_answer_as(answer, &rk_hit_count_schema);
            if (count) {
                *(RkWebHitCount *)rk_schema_list_add(&hit_count_schema, &result->counts) =
                    (RkWebHitCount){count->number, answer->app, rk_rank_set_copy(answer->ranks),
                                    count->n_hits};
            }
        }
    }
    return true;
}

const RkWebEndpoint rk_web_breakpoint_endpoints[] = {
    {"hits", &rk_web_empty_schema, &hit_counts_schema, count_hits},
    {NULL},
};
