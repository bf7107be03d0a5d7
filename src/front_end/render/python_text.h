/* python_text.h: words that several answers about Python share. */
#pragma once

#include "common/protocol/python_obstacle.h"

/** Returns a clause to follow "…, since ". */
const char *rk_python_obstacle_describe(RkPythonObstacle obstacle);

/** Appends a clause that begins a sentence, on why memory alone does not give an answer. */
void rk_python_need_describe(RkPythonNeed need, const char *subject, GString *text);
