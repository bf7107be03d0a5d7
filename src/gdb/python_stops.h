/* python_stops.h: decides what a report of a rank's Python hook means. */
#pragma once

#include "gdb/pass.h"

void rk_python_take_stop(RkPass *pass, RkInferior *inferior, int thread, const json_t *event);
