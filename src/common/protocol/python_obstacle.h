/* python_obstacle.h: why Rankle cannot run its helper in a rank's Python. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_PYTHON_OBSTACLE_NONE,
    RK_PYTHON_OBSTACLE_ATTACHED,     /* Only a job that Rankle has launched has the hook. */
    RK_PYTHON_OBSTACLE_NO_HOOK,      /* The program is not linked to Python, or uses `-X dev`. */
    RK_PYTHON_OBSTACLE_UNSAFE_PLACE, /* The rank has stopped in the interpreter or a library. */
    RK_PYTHON_OBSTACLE_TOO_LONG,     /* The request does not fit into the hook. */
    RK_PYTHON_OBSTACLE_CALL_FAILED,  /* The debugger could not call the hook. */
} RkPythonObstacle;

extern const RkEnum rk_python_obstacle_enum;
