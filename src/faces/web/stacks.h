/* stacks.h: the page's request for the stack tree. See endpoint.h. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_stacks_request_schema, rk_web_stacks_schema;

/** Returns a tree for each application that has stopped ranks. */
bool rk_web_serve_stacks(RkWebState *state, const void *request, void *response, GError **error);
