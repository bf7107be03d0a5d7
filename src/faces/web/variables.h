/* variables.h: serves the page's locals and watches, as far as it has opened them. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_variables_request_schema, rk_web_variables_schema;

bool rk_web_serve_variables(RkWebState *state, const void *request, void *response, GError **error);
