/* supervisor.h: the agent of `rankle run`. It follows the ranks, and answers the front end.
 *
 *   watch {address, program, home} -> watching      home: this is the front end's host
 *   watch {..., debugger, launch}       the same for `rankle debug`; see steward.h
 *   hold {path}             -> done                 see rk_loans_set_core_path()
 *   launched {pid}          -> done
 *   round {whole}           -> round {jobs, lent}   see rk_inspect_progress()
 *   locate {member}         -> done {job}
 *   stacks {job, failed, ...} -> report             see stacks_request.h; failed: on another host
 *   core {job, rank, path}  -> done
 *   terminate {signal, sender, parallel} -> done    after a "failure" for each job
 *   finish {status}         -> done {size}          after a "failure" that explains the status
 *
 * Any answer may be an "error", and "progress" may come before it. At any time the agent may send
 * failure {job, report, parallel, decides, held}. If the failed process is held, it stays so until
 * "resume", which has no answer. Elsewhere it sends vacated {job} as a job's last rank there ends.
 * At home it may send spread {slurm_job}: a launcher is about to reach other hosts, and waits for
 * "proceed". The front end closes the channel to let all processes go. */
#pragma once

#include "agent/connection.h"

/** Serves the "watch" request @message until the channel closes. */
bool rk_supervise(RkConnection *connection, const json_t *message, GError **error);
