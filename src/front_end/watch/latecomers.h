/* latecomers.h: gloo aborts on a mismatch as soon as two members have come. Which of the two is
 * wrong shows only when the others come too. */
#pragma once

#include "front_end/watch/watch_state.h"

/** If the concluded @report of job @id lacks such members, waits a moment for their calls, and
 * concludes again. The rank that has failed is held meanwhile. */
void rk_watch_await_latecomers(RkWatch *watch, const char *id, RkReport *report);
