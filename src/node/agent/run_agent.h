/* run_agent.h: the agent of `rankle run`. It traces the ranks, and tells of their failures. To the
 * requests of request_server.h it adds:
 *
 *   launched {pid}                       -> done
 *   round                                -> round {..., lent}    see rk_handoffs_review()
 *   stacks {..., failed}                 -> report               failed: on another host
 *   core {job, rank, path, gpu}          -> done
 *   hold {path}                          -> done           see rk_handoffs_set_core_path()
 *   terminate {signal, sender, parallel} -> done           after a "failure" for each job
 *   finish {status}                      -> done {size}    after a "failure" that explains it
 *
 * At any time it may send failure {job, report, parallel, decides, held}. If the failed process is
 * held, it stays so until "resume", which has no answer. Away from home it sends vacated {job} as
 * a job's last rank there ends. */
#pragma once

#include "node/agent/request_server.h"

/** An RkRequestServerRole. */
void rk_serve_run(RkRequestServer *server, const json_t *message);
