/* local_agent.h: an agent on this host, as a child process. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GPid pid;
    int fd;          /* A channel (common/net/channel.h). */
    int patience_ms; /* For it to end. */
} RkLocalAgent;

/** The agent is killed, and so lets every rank go, when the calling thread ends in any way. */
RkLocalAgent *rk_local_agent_start(GError **error);

/** Closes the channel, and waits a moment for the agent to end before killing it. */
void rk_local_agent_free(RkLocalAgent *agent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLocalAgent, rk_local_agent_free)
