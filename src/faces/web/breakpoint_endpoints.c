#include "faces/web/breakpoint_endpoints.h"

#include "common/base/scoped.h"

typedef struct {
    uint32_t number;
    char *kind, *location, *condition, **trace;
    bool temporary, disabled, placed;
    const char *file; // Without its folder.
    uint32_t line;
    char *advice;
    json_t *ranks;
} RkWebBreakpoint;

const RkSchema rk_web_breakpoint_schema = RK_SCHEMA(
    WebBreakpoint, RK_FIELD(RkWebBreakpoint, number, U32, true),
    RK_FIELD(RkWebBreakpoint, kind, STRING, true),
    RK_FIELD(RkWebBreakpoint, location, STRING, true), RK_FIELD(RkWebBreakpoint, condition, STRING),
    RK_FIELD(RkWebBreakpoint, trace, STRINGS), RK_FIELD(RkWebBreakpoint, temporary, BOOL),
    RK_FIELD(RkWebBreakpoint, disabled, BOOL), RK_FIELD(RkWebBreakpoint, placed, BOOL),
    RK_FIELD(RkWebBreakpoint, file, TEXT), RK_FIELD(RkWebBreakpoint, line, U32),
    RK_FIELD(RkWebBreakpoint, advice, STRING), RK_SELECTION_FIELD(RkWebBreakpoint, ranks));

GPtrArray *rk_web_list_breakpoints(const RkSession *session)
{
    GPtrArray *list = NULL;
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        RkWebBreakpoint *item = rk_schema_list_add(&rk_web_breakpoint_schema, &list);
        rk_fields_from_json(rk_web_breakpoint_schema.fields, breakpoint->description, item, NULL);
        item->disabled = breakpoint->is_disabled;
        item->placed = breakpoint->is_placed;
        item->file = breakpoint->file;
        item->line = breakpoint->line;
        item->advice = rk_web_printable(breakpoint->advice);
        item->ranks = rk_web_selection_to_json(breakpoint->ranks);
    }
    return list;
}

const RkWebEndpoint rk_web_breakpoint_endpoints[] = {
    {NULL},
};
