/* debug_requests.h: serves the debugger's operations on ranks, each gdb's part in a task of its
 * own. The handlers are in control/, and the messages in common/protocol. */
#pragma once

#include "node/agent/debug_state.h"

/** Serves an RkRankOperation. */
RkMessage *rk_serve_rank_operation(RkDebugState *state, const RkServedRequest *served,
                                   GError **error);
