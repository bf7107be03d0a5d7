/* breakpoints.h: the editor's breakpoints, as the job's.
 *
 * The editor sends all breakpoints of a file each time that one changes. Those that it has sent
 * before are left alone, so that they keep their numbers and hit counts. */
#pragma once

#include "faces/dap/adapter.h"

RkDapHandler rk_dap_set_breakpoints, rk_dap_set_function_breakpoints,
    rk_dap_set_exception_breakpoints;

/** Sends the editor an event for each breakpoint whose place or advice has changed. */
void rk_dap_update_breakpoints(RkAdapter *adapter);

/** Returns the filters that setExceptionBreakpoints takes. */
json_t *rk_dap_list_exception_filters(void);
