/* debug_agent.h: the agent of `rankle debug`. To the requests of request_server.h it adds:
 *
 *   watch {..., debugger, launch}
 *   launched {pid}                     -> done
 *   attach {pids, key, program, cores} -> done {count}
 *   steer {ranks, op, ...}             -> results {results}    see debug_requests.h
 *
 * At any time it may send steered {job, size, arguments, changes, log}. The last two are answers
 * (common/protocol/answers.h). If the channel closes, a job that was launched is ended. */
#pragma once

#include "node/agent/request_server.h"

/** An RkRequestServerRole. */
void rk_serve_debugger(RkRequestServer *server, const json_t *message);
