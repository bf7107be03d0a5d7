/* sources.h: serves the job's source files to the page, and no other files. See endpoint.h. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_files_schema, rk_web_source_request_schema, rk_web_source_schema;

bool rk_web_serve_files(RkWebState *state, const void *request, void *response, GError **error);
bool rk_web_serve_source(RkWebState *state, const void *request, void *response, GError **error);
