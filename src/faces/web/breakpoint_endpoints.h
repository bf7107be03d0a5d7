/* breakpoint_endpoints.h: breakpoints as the page sees them. */
#pragma once

#include "faces/web/endpoint.h"

extern const RkSchema rk_web_breakpoint_schema;

/** Returns the session's breakpoints, as an RK_FIELD_LIST of that schema. Never waits. */
GPtrArray *rk_web_list_breakpoints(const RkSession *session);

/** Returns those ranks of @breakpoint that are in focus, or those that are not. */
RkSelection *rk_web_breakpoint_ranks(const RkSession *session, const RkBreakpoint *breakpoint,
                                     bool is_in_focus);
