/* bootstrap.h: starts a host's agent from the first process of a run that arrives there. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/**
 * Returns once an agent for the ticket in the file @path listens at @address, or has failed to. Of
 * all the processes that call this at once, one leaves an agent behind, outside the job's session.
 * The caller must not have used the event loop (common/base/task.h).
 */
bool rk_bootstrap_agent(const char *path, const char *address, GError **error);
