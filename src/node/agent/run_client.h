/* run_client.h: passes a request on to the `rankle run` that holds a job, since a process has only
 * one tracer. The run's front end listens on its own host, and its proxies on the others. */
#pragma once

#include "common/net/channel.h"
#include "common/protocol/job_messages.h"
#include "node/launchers/job.h"

/** Returns the name of the socket at which the parent of the run's @agent listens. */
char *rk_run_client_address(pid_t agent);

/** Tests whether a run of the user's traces @pid, and takes requests. */
bool rk_run_client_is_held(pid_t pid);

/** Returns a connection if a run holds @job and acknowledges @request promptly; else -1. */
int rk_run_client_send(const RkJob *job, const RkJobRequest *request);

/**
 * Returns the run's reply on the connection @fd, which may be an error. The request itself asks for
 * waits of @work_us. Signs of progress are passed on to @front_end.
 */
RkMessage *rk_run_client_await(int fd, int64_t work_us, RkConnection *front_end, GError **error);

/**
 * In the run: returns the next valid RkRunRequest at @listener, having acknowledged it and set the
 * connection @client; or NULL.
 */
RkMessage *rk_run_client_accept(int listener, int *client);

/** In the run: returns the partial reply that keeps a client waiting. */
RkMessage *rk_run_client_progress(void);
