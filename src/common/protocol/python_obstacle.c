#include "common/protocol/python_obstacle.h"

const RkEnum rk_python_obstacle_enum = RK_ENUM(
    PythonObstacle, "none", "attached", "no-hook", "unsafe-place", "too-long", "call-failed",
    "core-file", "no-library", "no-entry", "other-thread", "own-trace", "locked");

const RkEnum rk_python_need_enum =
    RK_ENUM(PythonNeed, "none", "code", "syntax", "arithmetic", "room", "memory", "assignment");
