/* arrays.h: serves the numbers of an array to the page. They are read as raw memory. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_array_request_schema, rk_web_array_schema;

bool rk_web_serve_array(RkWebState *state, const void *request, void *response, GError **error);
