/* verdicts.h: each application's verdict for the page, with the places that its links lead to. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_verdicts_schema;

/** Samples all ranks, which pauses the running ones for a moment. */
bool rk_web_serve_verdicts(RkWebState *state, const void *request, void *response, GError **error);
