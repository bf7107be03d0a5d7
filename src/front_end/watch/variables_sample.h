/* variables_sample.h: asks the agents of a watched job for its culprits' variables. */
#pragma once

#include "front_end/watch/watch.h"

/** Adds to @report, which is of job @id and has its verdict, what can be had of them. */
void rk_watch_add_variables(RkWatch *watch, const char *id, RkReport *report);
