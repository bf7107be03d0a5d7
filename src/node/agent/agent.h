/* agent.h: the node's side of a request. It runs in a process of its own, as `rankle agent`. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** The descriptor on which a new agent finds its connection to the front end. */
#define RK_AGENT_FD 3

/**
 * Answers one request on @fd: with "progress" messages while it works, then a "report" or an
 * "error". An answer from job_discovery.h may be followed by another request. A "watch" lasts for a
 * whole run (see request_server.h). The process must exit afterwards. Fails only if the front end
 * cannot be told.
 */
bool rk_agent_serve(int fd, GError **error);
