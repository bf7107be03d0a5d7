/* hosted_debugger.h: debugging a watched job where Yama restricts tracing.
 *
 * A rank admits the agent of its run, and so that agent's descendants, but no other process. So the
 * debugger's agent has the run's agent start a second one as its child (RkHostRequest), and passes
 * all messages on to that hosted agent. */
#pragma once

#include "common/protocol/stacks_request.h"
#include "node/agent/request_server.h"

/**
 * If the @job that the request @attach names needs a hosted agent, passes @attach and the rest of
 * the session on to one. Returns true once that agent has ended, having closed the server.
 */
bool rk_hosted_debugger_serve(const RkServedRequest *attach, const RkStacksRequest *job);
