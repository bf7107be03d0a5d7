/* debug_agent.h: the agent of `rankle debug`. To the messages of request_server.h it adds those of
 * common/protocol/debug_messages.h. If the connection closes, a job that was launched is ended. */
#pragma once

#include "node/agent/request_server.h"

/** An RkRequestServerRole. */
void rk_serve_debugger(RkRequestServer *server);
