/* request_server.h: what the agents of `rankle run` (run_agent.h) and of `rankle debug`
 * (debug_agent.h) share. It learns of the ranks as they start, and answers the front end.
 *
 *   watch {address, program, home, gpu_folder} -> watching    home: this is the front end's host
 *   round {whole}   -> round {jobs}    see rk_job_reader_read_progress()
 *   locate {member} -> done {job}
 *   stacks {job, ...} -> report        see stacks_request.h
 *   proceed         -> done
 *
 * Any answer may be an "error", and "progress" may come before it. At home the agent may send
 * spread {slurm_job}: a launcher is about to reach other hosts, and waits for "proceed". The front
 * end closes the channel to let all processes go. */
#pragma once

#include "node/agent/connection.h"
#include "node/watch/event_source.h"
#include "node/watch/job_reader.h"

/** How long the front end may be silent while it is waited for. It waits less for another host. */
#define RK_FRONT_END_PATIENCE_US (3 * G_TIME_SPAN_MINUTE)

typedef struct RkRequestServer RkRequestServer;

/** A table of these ends with a NULL type. */
typedef struct {
    const char *type;
    json_t *(*answer)(RkRequestServer *server, const json_t *request, GError **error);
} RkHandler;

struct RkRequestServer {
    RkConnection *connection;
    const json_t *greeting; /* The "watch" request. */
    bool is_home, is_closed;
    RkProcessTable *process_table;
    RkEventSource event_source; /* The data of its callbacks is the watcher. */
    RkJobReader job_reader;
    GArray *gate; /* The connections of launchers that wait for the front end to open its port. */

    /* Set by the role. */
    const RkHandler *handlers; /* They go before the watcher's own. */
    void *role;
};

/** Serves the front end until @server is closed. @message is the "watch" request. */
typedef void (*RkRequestServerRole)(RkRequestServer *server, const json_t *message);

/** Answers the "watch" request @message, and leaves the rest to @role. */
bool rk_request_server_run(RkConnection *connection, const json_t *message,
                           RkRequestServerRole role, GError **error);

/** Sends @message, which it takes. */
void rk_request_server_send(RkRequestServer *server, json_t *message);

/** Answers one request. Returns false if none came, or one that has no answer, as "resume". */
bool rk_request_server_serve(RkRequestServer *server);

/** Returns the job that @request names. */
RkWatchedJob *rk_request_server_find_job(const RkRequestServer *server, const json_t *request,
                                         GError **error);

/** The watcher's own handlers, for a role that adds to them. */
json_t *rk_request_server_answer_round(RkRequestServer *server, const json_t *request,
                                       GError **error);
json_t *rk_request_server_answer_stacks(RkRequestServer *server, const json_t *request,
                                        GError **error);
