/* loader_stops.h: the agent's side of node/recovery/loader_link.h. It says which libraries gdb must
 * stop for, and brings gdb's lists up to date about the others. */
#pragma once

#include "common/protocol/breakpoint_messages.h"
#include "node/gdb/inferior_commands.h"

/** Call this once @instance's gdb has started. */
void rk_loader_stops_begin(RkInstance *instance);

/** Has gdb stop for the libraries that match @patterns. Call this before it attaches. */
void rk_loader_stops_announce(RkInstance *instance, const char *patterns);

/** From now on gdb stops for at least the @wanted libraries. */
void rk_loader_stops_want(RkInstance *instance, RkWantedLoads wanted);

/** Makes candidates of the libraries in which a breakpoint of @kind may find its @location. */
void rk_loader_stops_add_location(RkInstance *instance, RkBreakpointKind kind,
                                  const char *location);

/** Has gdb read the list of libraries, in those @inferiors in which it has missed a change. */
void rk_loader_stops_catch_up(const GPtrArray *inferiors);
