/* node_proxy.h: an agent on another host than the front end. The proxy has the network connection,
 * and passes messages to and from an ordinary agent, its child. So it can answer the front end's
 * pings while that agent is busy. Its own messages are in common/protocol/connection_messages.h. */
#pragma once

#include "common/net/ticket.h"

/** Takes the agent's version, and then the front end's. */
#define RK_VERSION_MISMATCH                                                                        \
    "its Rankle is version %s, and the one that asks is %s; install the same on every host, or "   \
    "name it in RANKLE_REMOTE_PATH"

typedef struct {
    const char *name; /* By which the front end asked for this host; NULL if unknown. */
    /** Is called, unless NULL, once the agent listens for ranks. */
    void (*on_watching)(void *data);
    void *data;
} RkNodeProxyOptions;

/** Serves the front end of @ticket for as long as both it and the agent are there. */
bool rk_node_proxy_serve(const RkTicket *ticket, const RkNodeProxyOptions *options, GError **error);

/** Returns a text that is equal for two processes if they see the same processes. Interned. */
const char *rk_host_id(void);
