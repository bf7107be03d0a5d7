/* local_agent.h: an agent on this host, as a child process. */
#pragma once

#include "common/base/shortage.h"
#include "common/net/channel.h"

typedef struct {
    GPid pid;
    RkConnection connection;
    int64_t patience_us; /* For it to end. */
    int64_t oom_kills;   /* The count when it started. */
} RkLocalAgent;

/** The agent is killed, and so lets every rank go, when the calling thread ends in any way. */
RkLocalAgent *rk_local_agent_start(GError **error);

/** The agent's RkLastResort. Its stderr is the job's, so it tells by its exit status alone. */
void rk_local_agent_exit_for_shortage(RkShortage shortage, void *unused);

/**
 * For an agent that has closed its connection unasked, returns interned words such as "ran out of
 * memory, ..."; or NULL if no shortage explains that.
 */
const char *rk_local_agent_explain_end(const RkLocalAgent *agent);

/** Closes the connection, and waits a moment for the agent to end before killing it. */
void rk_local_agent_free(RkLocalAgent *agent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLocalAgent, rk_local_agent_free)
