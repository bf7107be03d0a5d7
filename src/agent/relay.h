/* relay.h: passes a request on to the `rankle run` that holds a job, since a process has only one
 * tracer. */
#pragma once

#include "agent/connection.h"
#include "launchers/job.h"

typedef struct RkRelay RkRelay;

/** Returns the name of the socket at which the parent of the supervising @agent listens. */
char *rk_relay_address(pid_t agent);

/** Tests whether a run of the user's traces @pid, and takes requests. */
bool rk_relay_is_held(pid_t pid);

/** Returns the next request at @listener, having greeted its sender and set @asker; or NULL. */
json_t *rk_relay_accept(int listener, int *asker);

/**
 * Sends @request, with one of @job's processes added as "member". Returns NULL unless a run holds
 * @job and takes the request promptly.
 */
RkRelay *rk_relay_open(const RkJob *job, const json_t *request);
void rk_relay_free(RkRelay *relay);

/** Returns the answer. Progress is passed on to @asker, which may be NULL. */
json_t *rk_relay_await(RkRelay *relay, RkConnection *asker, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRelay, rk_relay_free)
