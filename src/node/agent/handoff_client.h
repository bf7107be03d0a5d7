/* handoff_client.h: the debugger's end of tracer_handoff.h. */
#pragma once

#include "common/protocol/handoff_messages.h"
#include "node/launchers/job.h"

/** Returns the name of the socket of the run whose RK_LINK_VARIABLE is @address. */
char *rk_handoff_socket_name(const char *address);

/** Returns a connection to the agent of the run that holds @job, or -1. */
int rk_handoff_connect(const RkJob *job);

/**
 * Asks the run that holds @job to stop tracing its ranks until *@connection is closed.
 *
 * Returns: the run's reply, for rk_schema_free(), which is empty if no run answers; or NULL if the
 * run refuses.
 */
RkHandoffList *rk_handoff_request(const RkJob *job, int *connection, GError **error);

/** Returns what @handoff says of the process @pid, or all zeros. */
RkHandoffProcess rk_handoff_find(const RkHandoffList *handoff, pid_t pid);
