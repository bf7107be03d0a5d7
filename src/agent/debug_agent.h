/* debug_agent.h: the agent of `rankle debug`. To the requests of watcher.h it adds:
 *
 *   watch {..., debugger, launch}
 *   launched {pid}                     -> done
 *   attach {pids, key, program, cores} -> done {count}
 *   steer {ranks, op, ...}             -> results {results}    see steering.h
 *
 * At any time it may send steered {job, size, arguments, changes, log}. The last two are answers
 * (model/answers.h). If the channel closes, a job that was launched is ended. */
#pragma once

#include "agent/watcher.h"

/** An RkWatcherRole. */
void rk_serve_debugger(RkWatcher *watcher, const json_t *message);
