/* session_summary.h: what is known of the session without asking a rank. */
#pragma once

#include "faces/web/web_state.h"

typedef struct RkSessionSummary RkSessionSummary;

extern const RkSchema rk_session_summary_schema;

/**
 * Returns the applications with their ranks' states, the focus, the sets and the breakpoints, for
 * rk_schema_free(). Never waits.
 */
RkSessionSummary *rk_session_summary_new(RkWebState *state);
