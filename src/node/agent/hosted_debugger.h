/* hosted_debugger.h: debugging a watched job where Yama restricts tracing.
 *
 * A rank admits the agent of its run, and so that agent's descendants, but no other process. So the
 * debugger's agent has the run's agent start a second one as its child, and passes all messages on.
 *
 *   host {environment, folder}    on the socket of tracer_handoff.h, which then is the new agent's
 * channel
 */
#pragma once

#include "common/model/json_fields.h"
#include "node/agent/connection.h"

/** In the run's agent: serves the "host" @request that has come on @fd. */
void rk_hosted_debugger_start(int fd, const json_t *request);

/**
 * In the debugger's agent: if the job that the request @attach names needs it, serves the rest of
 * the session in that way, and returns true. @watch is the request that began the session.
 */
bool rk_hosted_debugger_serve(const RkConnection *connection, const json_t *watch,
                              const json_t *attach);
