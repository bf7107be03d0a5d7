/* lockstep_run.h: resumes the two runs of a comparison and waits for them, round after round. */
#pragma once

#include "front_end/session/lockstep.h"

/** Runs both to their first difference, where it halts them; or to their ends. */
bool rk_lockstep_run(RkLockstep *lockstep, RkSession *session, GError **error);
