/* run_control.h: a run's answers to `rankle stacks` and `rankle release` (see agent/relay.h). */
#pragma once

#include "session/watch.h"

/** Returns the socket on which requests arrive, or -1. */
int rk_run_control_listen(const RkWatch *watch, GError **error);

/** Serves one waiting request. Returns whether it has released the job. */
bool rk_run_control_serve(int listener, RkWatch *watch);

/** The same for the request that another host has passed on in @news. */
bool rk_run_control_serve_remote(const RkNews *news, RkWatch *watch);
