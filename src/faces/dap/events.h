/* events.h: reports to the editor what happens in the job between its requests. */
#pragma once

#include "faces/dap/adapter.h"

/** Reports stops, changed breakpoints and the job's end, if there are any. Needs the turn. */
void rk_dap_report_events(RkAdapter *adapter);
