/* supervisor.h: the agent of `rankle run`. It follows the ranks, and answers the front end.
 *
 *   watch {program}         -> watching {address}   the value for RK_LINK_VARIABLE
 *   launched {pid}          -> done
 *   round {whole}           -> round {jobs}         see rk_inspect_progress()
 *   locate {member}         -> done {job}
 *   stacks {job, ...}       -> report               see stacks_request.h
 *   core {job, rank, path}  -> done
 *   terminate {signal, sender} -> done              after a "failure" for each job
 *   finish {status}         -> done {size}          after a "failure" that explains the status
 *
 * Any answer may be an "error", and "progress" may come before it. At any time the agent may send
 * failure {job, report, decides, held}. If the failed process is held, it stays so until "resume",
 * which has no answer. The front end closes the channel to let all processes go. */
#pragma once

#include "agent/connection.h"

/** Serves the "watch" request @message until the channel closes. */
bool rk_supervise(RkConnection *connection, const json_t *message, GError **error);
