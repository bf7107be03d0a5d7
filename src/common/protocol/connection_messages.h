/* connection_messages.h: the messages of role RK_MESSAGE_CONNECTION, which open, test and end the
 * connection between the front end and an agent. On another host than the front end, a proxy
 * (node/transport/node_proxy.h) stands before the agent. */
#pragma once

#include "common/protocol/message.h"

/** The proxy's first message. Its form must stay the same in all versions. Strings are interned. */
typedef struct {
    const char *version;
    const char *name; /* By which the front end asked for this host; NULL if unknown. */
    const char *host;
    const char *host_id; /* See rk_host_id(). */
} RkHello;

/** The proxy's last message. */
typedef struct {
    bool is_expected;     /* The agent has ended after its last reply. */
    const char *shortage; /* Else rk_local_agent_explain_end(). */
} RkAgentEnded;

extern const RkSchema rk_hello_schema, rk_agent_ended_schema;

/* These are empty. */
extern const RkSchema rk_bye_schema;  /* Tells the proxy to end. */
extern const RkSchema rk_ping_schema; /* The proxy answers it with a pong. */
extern const RkSchema rk_pong_schema;
extern const RkSchema rk_progress_schema; /* Shows that the agent is at work, and not hung. */
extern const RkSchema rk_cancel_schema;   /* Nobody waits for the request of this id any more. */

/** Returns a message of this role with the struct of @schema at @body. */
RkMessage *rk_connection_message_new(const RkSchema *schema, const void *body);
