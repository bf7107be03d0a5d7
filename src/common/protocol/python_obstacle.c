#include "common/protocol/python_obstacle.h"

const RkEnum rk_python_obstacle_enum = RK_ENUM(PythonObstacle, "none", "attached", "no-hook",
                                               "unsafe-place", "too-long", "call-failed");
