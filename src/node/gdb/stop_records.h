/* stop_records.h: gdb's "*stopped" records, as backend/stop_event.h has them. */
#pragma once

#include "node/backend/stop_event.h"
#include "node/gdb/mi.h"

RkStopEvent *rk_stop_event_from_mi(const json_t *values, const RkBackendTraits *traits);
