#include "front_end/render/python_text.h"

const char *rk_python_obstacle_describe(RkPythonObstacle obstacle)
{
    static const char *const clauses[] = {
        [RK_PYTHON_OBSTACLE_NONE] = "",
        [RK_PYTHON_OBSTACLE_ATTACHED] =
            "Rankle attached to this job; launch it with `rankle debug -- COMMAND`",
        [RK_PYTHON_OBSTACLE_NO_HOOK] = "Rankle has no hook in this program: it is not linked to "
                                       "Python, or that is in development mode",
        [RK_PYTHON_OBSTACLE_UNSAFE_PLACE] = "Python cannot safely run where this rank stands; "
                                            "`next` takes it to a line where it can",
        [RK_PYTHON_OBSTACLE_TOO_LONG] = "that is too long",
        [RK_PYTHON_OBSTACLE_CALL_FAILED] = "gdb cannot call functions here",
    };
    return clauses[obstacle];
}
