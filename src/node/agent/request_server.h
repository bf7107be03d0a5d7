/* request_server.h: what the agents of `rankle run` (run_agent.h) and of `rankle debug`
 * (debug_agent.h) share. The server learns of the ranks as they start, and serves the front end's
 * requests (common/protocol/watch_messages.h) until the front end closes the connection. */
#pragma once

#include "common/net/channel.h"
#include "common/protocol/watch_messages.h"
#include "node/watch/event_source.h"
#include "node/watch/job_reader.h"
#include "node/watch/job_rounds.h"

/** How long the front end may be silent while it is waited for. It waits less for another host. */
#define RK_FRONT_END_PATIENCE_US (3 * G_TIME_SPAN_MINUTE)

typedef struct RkRequestServer RkRequestServer;

/** A request while it is being served. */
typedef struct {
    RkRequestServer *server;
    RkMessage *message; /* Has the ranks that the request is for. */
    const void *body;   /* A struct of the handler's schema. */
} RkServedRequest;

/** A table of these ends with a NULL schema. */
typedef struct {
    const RkSchema *schema;
    /** Returns the last reply, from rk_message_pack(); or NULL with @error. */
    RkMessage *(*serve)(const RkServedRequest *request, GError **error);
} RkRequestHandler;

struct RkRequestServer {
    RkConnection *connection;
    const RkWatchRequest *watch; /* The request that began it all. */
    bool is_closed;
    RkProcessTable *process_table;
    RkEventSource event_source; /* The data of its callbacks is this server. */
    RkJobReader job_reader;
    RkJobRounds *rounds;
    RkLock jobs_lock;       /* While this is held, no round frees ended jobs and processes. */
    GArray *held_launchers; /* The connections of those that wait for the front end's port. */
    RkConnection *delegate; /* If set, gets all messages instead; see hosted_debugger.h. */

    /* Set by the role. */
    const RkRequestHandler *handlers; /* They go before the server's own. */
    void *role;
};

/** Serves the front end until @server is closed. */
typedef void (*RkRequestServerRole)(RkRequestServer *server);

/** Answers the RkWatchRequest @message, and leaves the rest to @role. */
void rk_request_server_run(RkConnection *connection, RkMessage *message, RkRequestServerRole role);

/**
 * Serves each request in a task of its own, which is cancelled if the front end cancels the
 * request. A further task runs the event source, and so its callbacks. Once the connection has
 * closed, cancels all these tasks, and returns when they have.
 */
void rk_request_server_serve_concurrently(RkRequestServer *server);

/** Ends the service, as if the front end had closed the connection. */
void rk_request_server_close(RkRequestServer *server);

/** For a role that serves one request at a time: returns the next message, or NULL. */
RkMessage *rk_request_server_receive(RkRequestServer *server);

/** Serves the request @message in the calling task, and sends the reply. */
void rk_request_server_serve(RkRequestServer *server, RkMessage *message);

/** Sends the event with the struct of @schema at @body. Waits if the connection is busy. */
void rk_request_server_send_event(RkRequestServer *server, const RkSchema *schema,
                                  const void *body);

/** The same for a reply to @request that is not its last. */
void rk_served_request_send_partial(const RkServedRequest *request, const RkSchema *schema,
                                    const void *body);

/** Returns the job @id. */
RkWatchedJob *rk_request_server_find_job(const RkRequestServer *server, const char *id,
                                         GError **error);

/** The server's own handling of RkRoundRequest and RkSampleRequest, for a role that adds to it. */
RkRoundReply rk_request_server_take_round(RkRequestServer *server, const RkRoundRequest *request);
RkMessage *rk_request_server_sample(const RkServedRequest *request, GError **error);
