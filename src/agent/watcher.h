/* watcher.h: what the agents of `rankle run` (supervisor.h) and of `rankle debug` (debug_agent.h)
 * share. It learns of the ranks as they start, and answers the front end.
 *
 *   watch {address, program, home, gpu_folder} -> watching    home: this is the front end's host
 *   round {whole}   -> round {jobs}    see rk_inspect_progress()
 *   locate {member} -> done {job}
 *   stacks {job, ...} -> report        see stacks_request.h
 *   proceed         -> done
 *
 * Any answer may be an "error", and "progress" may come before it. At home the agent may send
 * spread {slurm_job}: a launcher is about to reach other hosts, and waits for "proceed". The front
 * end closes the channel to let all processes go. */
#pragma once

#include "agent/connection.h"
#include "agent/happenings.h"
#include "agent/inspection.h"

/** How long the front end may be silent while it is waited for. It waits less for another host. */
#define RK_FRONT_END_PATIENCE_US (3 * G_TIME_SPAN_MINUTE)

typedef struct RkWatcher RkWatcher;

/** A table of these ends with a NULL type. */
typedef struct {
    const char *type;
    json_t *(*answer)(RkWatcher *watcher, const json_t *request, GError **error);
} RkHandler;

struct RkWatcher {
    RkConnection *connection;
    const json_t *greeting; /* The "watch" request. */
    bool is_home, is_closed;
    RkRoster *roster;
    RkHappenings happenings; /* The data of its callbacks is the watcher. */
    RkInspector inspector;
    GArray *gate; /* The connections of launchers that wait for the front end to open its port. */

    /* Set by the role. */
    const RkHandler *handlers; /* They go before the watcher's own. */
    void *role;
};

/** Serves the front end until @watcher is closed. @message is the "watch" request. */
typedef void (*RkWatcherRole)(RkWatcher *watcher, const json_t *message);

/** Answers the "watch" request @message, and leaves the rest to @role. */
bool rk_watcher_run(RkConnection *connection, const json_t *message, RkWatcherRole role,
                    GError **error);

/** Sends @message, which it takes. */
void rk_watcher_send(RkWatcher *watcher, json_t *message);

/** Answers one request. Returns false if none came, or one that has no answer, as "resume". */
bool rk_watcher_serve(RkWatcher *watcher);

/** Returns the job that @request names. */
RkWatchedJob *rk_watcher_find_job(const RkWatcher *watcher, const json_t *request, GError **error);

/** The watcher's own handlers, for a role that adds to them. */
json_t *rk_watcher_answer_round(RkWatcher *watcher, const json_t *request, GError **error);
json_t *rk_watcher_answer_stacks(RkWatcher *watcher, const json_t *request, GError **error);
