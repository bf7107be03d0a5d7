/* kept_history.h: takes the value history from one run of an application to the next, as gdb does.
 *
 * All values keep their numbers. Of the last ones, numbers and strings can still be used. */
#pragma once

#include "front_end/session/session.h"

/** Returns the histories of @ranks, also of those that have ended. */
RkAnswers *rk_kept_history_read(RkSession *session, const RkSelection *ranks);

/** Gives those @histories to the ranks of @app, which have just started. */
void rk_kept_history_restore(const RkAnswers *histories, RkApp *app);
