/* saved_session.h: writes a session, or its breakpoints, as a file of Rankle's commands. */
#pragma once

#include "front_end/commands/invocation.h"

/** Serves `save`. */
bool rk_run_save(const RkInvocation *call, GError **error);
