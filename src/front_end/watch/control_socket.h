/* control_socket.h: a run's answers to `rankle stacks` and `rankle release` (see
 * node/agent/run_client.h). */
#pragma once

#include "front_end/watch/watch.h"

/** Returns the socket on which requests arrive, or -1. */
int rk_control_socket_listen(const RkWatch *watch, GError **error);

/** Serves one waiting request. Returns whether it has released the job. */
bool rk_control_socket_serve(int listener, RkWatch *watch);

/** The same for an @event of role RK_MESSAGE_REQUEST, which another host has passed on. */
bool rk_control_socket_serve_remote(const RkNodeEvent *event, RkWatch *watch);
