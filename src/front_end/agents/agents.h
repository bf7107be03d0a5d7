/* agents.h: the agents of one invocation, on this host and on others.
 *
 * Tasks (common/base/task.h) read what the agents send and check that they are alive, so that
 * happens whenever the caller waits. request.h asks them. */
#pragma once

#include "common/net/hub.h"
#include "node/transport/local_agent.h"

/** A node that sends nothing for this long, though it is pinged every second, is lost. */
#define RK_SILENCE_US (10 * G_TIME_SPAN_SECOND)

typedef enum {
    RK_LOSS_NONE,
    RK_LOSS_NODE,     /* The host does not answer. It may come back. */
    RK_LOSS_AGENT,    /* The agent has died or hangs. */
    RK_LOSS_NO_AGENT, /* No agent could be started there. */
} RkNodeLoss;

/** Strings are interned. */
typedef struct {
    const char *name; /* The name by which it was asked for; else its own. */
    const char *host; /* Its own name; NULL until its agent has connected. */
    const char *host_id;

    RkNodeLoss loss;
    const char *reason;    /* For the loss: words that complete "node3 ...". */
    bool has_answered;     /* Any request, ever. */
    bool is_loss_reported; /* To the user. */

    RkLocalAgent *local; /* One of these two is set for as long as it is connected. */
    GBytes *route;
    uint32_t n_owed;     /* Replies still to come, also those that nobody waits for any more. */
    uint32_t n_awaiting; /* Requests that wait for this node. */
    int64_t patience_us; /* The longest of theirs. */
    int64_t heard_us;    /* The last message from its proxy, */
    int64_t worked_us;   /* and the last from its agent. */
} RkNode;

/** An event, or a request that another invocation of Rankle has made on @node. */
typedef struct {
    RkNode *node;
    RkMessage *message;
    bool is_consumed; /* Its content was used while it was still in the queue. */
} RkNodeEvent;

/** Is called often during a wait for nodes, and last with @answered equal to @asked. */
typedef struct {
    void (*show)(uint32_t answered, uint32_t asked, void *data);
    void *data;
} RkProgress;

/** Merges one @reply of @node, which may be partial or an error, into @result. Must not wait. */
typedef void (*RkMergeReply)(RkNode *node, RkMessage *reply, void *result);

/** A request that waits for replies. */
typedef struct {
    int64_t id;
    RkMergeReply merge;
    void *result;
    GHashTable *nodes;   /* Those that it still waits for. */
    RkCondition changed; /* One of them has replied or is lost. */
} RkPendingRequest;

typedef struct {
    GPtrArray *nodes;    /* RkNode. None is ever removed. */
    RkNode *local_node;  /* This host's, or NULL. */
    RkHub *hub;          /* NULL until another host is involved. */
    GPtrArray *starters; /* RkChild: the commands that have started agents. */
    GQueue events;       /* RkNodeEvent that nobody has taken yet. */
    RkCondition changed; /* An event has come, or a node has connected, been lost or come back. */
    RkMessage *greeting; /* A request that is sent to each agent that connects, unless NULL. */
    RkProgress progress;
    int64_t silence_us;

    /* Private to agents.c. */
    GHashTable *by_route, *by_name, *by_host_id;
    GPtrArray *pending; /* RkPendingRequest. */
    RkCondition pending_changed;
    int64_t last_id;
    RkLocalAgent *local_agent;
    RkTask *local_reader, *hub_reader, *monitor;
} RkAgents;

RkAgents *rk_agents_new(RkProgress progress);

/** Ends all agents, which lets every rank go. Requests in flight return. */
void rk_agents_dismiss(RkAgents *agents);
void rk_agents_free(RkAgents *agents);

/** Starts this host's agent. */
bool rk_agents_start_local(RkAgents *agents, GError **error);

/** Opens the port for other hosts' agents, unless that is done. */
bool rk_agents_listen(RkAgents *agents, GError **error);

/** Returns the node called @name, which is added if there is none. */
RkNode *rk_agents_expect(RkAgents *agents, const char *name);

bool rk_node_is_connected(const RkNode *node);

/** Marks @node as one that has been silent for @patience_us. */
void rk_node_mark_silent(RkNode *node, int64_t patience_us);

/** Sends @message, which it takes and which is no request. */
void rk_agents_send(RkAgents *agents, RkNode *node, RkMessage *message);

/** Ends the agent of @node, if that is another host. The node does not count as lost. */
void rk_agents_dismiss_remote(RkAgents *agents, RkNode *node);

void rk_node_event_free(RkNodeEvent *event);

/* The steps of rk_agents_request(). */
RkPendingRequest *rk_agents_begin_request(RkAgents *agents, RkMergeReply merge, void *result);
void rk_agents_send_request(RkAgents *agents, RkNode *node, RkPendingRequest *pending,
                            const char *text, int64_t patience_us);
/** Stops waiting for @node. Returns whether @pending did wait for it. */
bool rk_pending_request_drop(RkPendingRequest *pending, RkNode *node);
/** Frees @pending, which waits for no node. */
void rk_agents_end_request(RkAgents *agents, RkPendingRequest *pending);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkAgents, rk_agents_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkNodeEvent, rk_node_event_free)
