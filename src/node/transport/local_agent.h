/* local_agent.h: an agent on this host, as a child process. */
#pragma once

#include "common/net/channel.h"

typedef struct {
    GPid pid;
    RkConnection connection;
    int64_t patience_us; /* For it to end. */
} RkLocalAgent;

/** The agent is killed, and so lets every rank go, when the calling thread ends in any way. */
RkLocalAgent *rk_local_agent_start(GError **error);

/** Closes the connection, and waits a moment for the agent to end before killing it. */
void rk_local_agent_free(RkLocalAgent *agent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLocalAgent, rk_local_agent_free)
