/* endpoint.h: what the page can request. Each endpoint is a path, with one struct for the request
 * and one for the response. The page's TypeScript types are generated from these tables. */
#pragma once

#include "faces/web/web_prompt.h"

typedef struct {
    const char *path; /* Without the leading slash. */
    const RkSchema *request, *response;
    /**
     * Fills in @response, which starts as zeros and is freed by the caller. In @request, a field
     * that was missing or malformed is zero, except that a required string is then "" and a
     * required list of strings is empty.
     */
    bool (*serve)(RkWebState *state, const void *request, void *response, GError **error);
    /** It never waits for the job, and so is served at once, even while a command runs. */
    bool is_immediate;
    /** It changes the job or the session, and so a field that is missing or malformed is an error.
     */
    bool is_action;
} RkWebEndpoint;

/** An endpoint that is served by an RkWebAction; see web_prompt.h. */
#define RK_WEB_ACTION(path, request, serve)                                                        \
    {                                                                                              \
        path, request, &rk_command_result_schema, serve, .is_action = true                         \
    }

/** Each ends with a NULL path. */
extern const RkWebEndpoint rk_web_session_endpoints[], rk_web_breakpoint_endpoints[],
    rk_web_inspect_endpoints[], rk_web_value_endpoints[], rk_web_watch_endpoints[],
    rk_web_run_actions[], rk_web_breakpoint_actions[], rk_web_selection_actions[];
