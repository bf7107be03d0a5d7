#include "front_end/render/python_text.h"

#include "common/rank_interface/python_hook.h"

const char *rk_python_obstacle_describe(RkPythonObstacle obstacle)
{
    static const char *const clauses[] = {
        [RK_PYTHON_OBSTACLE_NONE] = "",
        [RK_PYTHON_OBSTACLE_ATTACHED] =
            "Python cannot safely run where Rankle has stopped this rank; `next` or a breakpoint "
            "takes it to a line where it can",
        [RK_PYTHON_OBSTACLE_NO_HOOK] = "Rankle has no hook in this program: it is not linked to "
                                       "Python, or that is in development mode",
        [RK_PYTHON_OBSTACLE_UNSAFE_PLACE] = "Python cannot safely run where this rank stands; "
                                            "`next` takes it to a line where it can",
        [RK_PYTHON_OBSTACLE_TOO_LONG] = "that is too long",
        [RK_PYTHON_OBSTACLE_CALL_FAILED] = "gdb cannot call functions here",
        [RK_PYTHON_OBSTACLE_CORE_FILE] = "a core file runs no code",
        [RK_PYTHON_OBSTACLE_NO_LIBRARY] =
            "this rank cannot load " RK_PYTHON_LIBRARY
            " from Rankle's folder; install Rankle where "
            "the job sees it, or launch the job with `rankle debug -- COMMAND`",
        [RK_PYTHON_OBSTACLE_NO_ENTRY] =
            "this interpreter has remote debugging disabled, or exports no entry point; launch the "
            "job with `rankle debug -- COMMAND`",
        [RK_PYTHON_OBSTACLE_OTHER_THREAD] =
            "before Python 3.14 only the main thread can load Rankle's hook; set a breakpoint, and "
            "`continue`",
        [RK_PYTHON_OBSTACLE_OWN_TRACE] = "the program has a trace function of its own; run it "
                                         "without coverage tools and other debuggers",
        [RK_PYTHON_OBSTACLE_LOCKED] = "a stopped thread holds the interpreter's lock for pending "
                                      "calls; `continue`, `halt`, and try again",
    };
    return clauses[obstacle];
}

void rk_python_need_describe(RkPythonNeed need, const char *subject, GString *text)
{
    // The words before the subject, and those after it.
    static const char *const parts[][2] = {
        [RK_PYTHON_NEED_NONE] = {"That needs Python", ""},
        [RK_PYTHON_NEED_CODE] = {"`", "` would have to run"},
        [RK_PYTHON_NEED_SYNTAX] = {"Only Python can evaluate `", "`"},
        [RK_PYTHON_NEED_ARITHMETIC] = {"Only Python can compute `", "` for these numbers"},
        [RK_PYTHON_NEED_ROOM] = {"That container is too large to go through without Python", ""},
        [RK_PYTHON_NEED_MEMORY] = {"Only Python could tell, since an object is unreadable or half "
                                   "changed",
                                   ""},
        [RK_PYTHON_NEED_ASSIGNMENT] = {"Only Python can assign", ""},
    };
    if (need == RK_PYTHON_NEED_SYNTAX && (!subject || !*subject)) {
        g_string_append(text, "The expression is incomplete, or only Python can evaluate it");
    } else {
        g_string_append_printf(text, "%s%s%s", parts[need][0], subject ? subject : "",
                               parts[need][1]);
    }
}
