/* debug_requests.h: the operations of a "steer" request, each on the ranks that it names.
 *
 *   command {text}                        as typed
 *   print {text}                          a value, which enters the rank's history
 *   passthrough {text, all, folder, mark} as typed, also for ranks that run; see RkCommandContext
 *   resume {text, argument}               see rk_run_control_resume()
 *   halt, release, disown, kill {number}
 *   frame {number}, up {number}, function {text}, thread {number}, threads, list {number}
 *   stack, depth {number}                 see rk_places_list()
 *   sources                               see rk_libraries_list_sources()
 *   calls, gpu {text, argument}, gpu-list {text}
 *   shape {text}, read {text, number, argument}    a value's; an address, a count and a space
 *   break, watch {number, kind, ...}      see breakpoints.h
 *   change {number, text, argument}, count {number}
 *   functions {text}                      see rk_breakpoint_list_functions()
 *   ignored {number}                      how many hits are still to be ignored, unless none */
#pragma once

#include "node/agent/debug_state.h"

/** Returns the answers of @ranks, which may be NULL for none. */
json_t *rk_steer(RkDebugState *debug_state, const RkRankSet *ranks, json_t *request,
                 GError **error);
