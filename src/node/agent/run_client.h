/* run_client.h: passes a request on to the `rankle run` that holds a job, since a process has only
 * one tracer. */
#pragma once

#include "node/agent/connection.h"
#include "node/launchers/job.h"

typedef struct RkRunClient RkRunClient;

/** Returns the name of the socket at which the parent of the supervising @agent listens. */
char *rk_run_client_address(pid_t agent);

/** Tests whether a run of the user's traces @pid, and takes requests. */
bool rk_run_client_is_held(pid_t pid);

/** Returns the next request at @listener, having greeted its sender and set @asker; or NULL. */
json_t *rk_run_client_accept(int listener, int *asker);

/**
 * Sends @request, with one of @job's processes added as "member". Returns NULL unless a run holds
 * @job and takes the request promptly.
 */
RkRunClient *rk_run_client_open(const RkJob *job, const json_t *request);
void rk_run_client_free(RkRunClient *relay);

/** Returns the answer. Progress is passed on to @asker, which may be NULL. */
json_t *rk_run_client_await(RkRunClient *relay, RkConnection *asker, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRunClient, rk_run_client_free)
