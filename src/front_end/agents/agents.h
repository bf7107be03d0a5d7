/* agents.h: the agents of one invocation, here and on other hosts, behind one way to ask them. */
#pragma once

#include "common/net/hub.h"
#include "node/agent/connection.h"
#include "node/transport/local_agent.h"

/** A node that says nothing for this long, though it is asked every second, is lost. */
#define RK_SILENCE_US (10 * G_TIME_SPAN_SECOND)

/** Strings are interned. */
typedef struct {
    const char *name; /* By which it was asked for; else its own. */
    const char *host; /* Its own name; NULL until its agent has called. */
    const char *host_id;

    /* Set while it is lost: the cause for a report, and words that complete "node3 ...". */
    const char *cause, *reason;
    bool has_answered; /* Any question, ever. */
    bool is_loss_told; /* To the user. */

    RkLocalAgent *local; /* One of these two, for as long as it is connected. */
    GBytes *route;
    uint32_t n_owed; /* Answers still to come. A silent node is back once they have. */
    bool is_awaited;
    int64_t heard_us, worked_us; /* The last message from its bridge, and from its agent. */
} RkNode;

/** A message that nobody asked for. */
typedef struct {
    RkNode *node;
    json_t *message;
} RkNews;

/** Is called often during a wait for nodes, and last with @answered equal to @asked. */
typedef struct {
    void (*show)(uint32_t answered, uint32_t asked, void *data);
    void *data;
} RkProgress;

typedef void (*RkTakeAnswer)(RkNode *node, json_t *answer, void *data);

typedef struct {
    GPtrArray *nodes;    /* RkNode. None is ever removed. */
    RkNode *home;        /* This host's, or NULL. */
    RkHub *hub;          /* NULL until another host is involved. */
    GPtrArray *starters; /* RkChild: the commands that have started agents. */
    GQueue news;         /* RkNews that nobody has taken yet. */
    json_t *greeting;    /* Is sent to each agent that calls, unless NULL. */
    RkProgress progress;
    int64_t silence_us;

    GHashTable *by_route, *by_name, *by_host_id;
    RkTakeAnswer take;
    void *take_data;
    uint32_t n_awaited;
} RkAgents;

RkAgents *rk_agents_new(RkProgress progress);

/** Ends all agents, which lets every rank go. */
void rk_agents_dismiss(RkAgents *agents);
void rk_agents_free(RkAgents *agents);

/** Starts this host's agent. */
bool rk_agents_add_home(RkAgents *agents, GError **error);

/** Opens the port for other hosts' agents, unless that is done. */
bool rk_agents_listen(RkAgents *agents, GError **error);

/** Returns the node called @name, which is added if there is none. */
RkNode *rk_agents_expect(RkAgents *agents, const char *name);

bool rk_node_is_connected(const RkNode *node);

/** Marks @node as one that has been silent for @patience_us. */
void rk_node_mark_silent(RkNode *node, int64_t patience_us);

/** Sends @message, which it takes and which has no answer. */
void rk_agents_tell(RkAgents *agents, RkNode *node, json_t *message);

/**
 * Sends @request, which it takes, to those of @nodes that are connected and owe no answer, and
 * passes each answer or "error" to @take, which may be NULL. Returns once each has answered or is
 * lost. An agent may work for @patience_us between two signs of progress.
 */
void rk_agents_gather(RkAgents *agents, const GPtrArray *nodes, json_t *request,
                      int64_t patience_us, RkTakeAnswer take, void *data);

/** The same for one node. Returns its answer, unless that is an error. */
json_t *rk_agents_call(RkAgents *agents, RkNode *node, json_t *request, int64_t patience_us,
                       GError **error);

/** Waits until @deadline_us for a message or for one of @others, and takes what has come. */
void rk_agents_poll(RkAgents *agents, struct pollfd *others, size_t n_others, int64_t deadline_us);

/** Sets what to poll for several fleets at once. That is safe right after rk_agents_poll(). */
#define RK_AGENTS_N_FDS (1 + RK_HUB_N_FDS)
void rk_agents_get_fds(const RkAgents *agents, struct pollfd fds[RK_AGENTS_N_FDS]);

void rk_news_free(RkNews *news);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkAgents, rk_agents_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkNews, rk_news_free)
