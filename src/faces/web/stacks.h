/* stacks.h: the page's requests for the stack tree and the verdict. See endpoint.h. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_stacks_request_schema, rk_web_stacks_schema, rk_web_verdicts_schema;

/** Returns a tree for each application that has stopped ranks. */
bool rk_web_serve_stacks(RkWebState *state, const void *request, void *response, GError **error);

/** Returns the verdict on each application that has live ranks. */
bool rk_web_serve_verdicts(RkWebState *state, const void *request, void *response, GError **error);
