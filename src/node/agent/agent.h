/* agent.h: the node's side of a request. It runs in a process of its own, as `rankle agent`. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** The descriptor on which a new agent finds its connection to the front end. */
#define RK_AGENT_FD 3

/**
 * Serves the front end on @fd. Any requests that find a job (common/protocol/job_messages.h) are
 * followed by one that reads or releases it, or by an RkWatchRequest, which lasts for a whole run
 * (request_server.h). The process must exit afterwards. Fails only if the front end has gone.
 */
bool rk_agent_serve(int fd, GError **error);
