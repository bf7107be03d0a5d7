/* run_agent.h: the agent of `rankle run`. It traces the ranks and reports their failures. Its
 * messages are in common/protocol/watch_messages.h. */
#pragma once

#include "node/agent/request_server.h"

/** An RkRequestServerRole. */
void rk_serve_run(RkRequestServer *server);
