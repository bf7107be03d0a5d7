#include "node/control/python_task_list.h"

#include "common/base/scoped.h"
#include "common/protocol/inspect_messages.h"
#include "node/control/python_frames.h"
#include "node/runtimes/python_tasks.h"

// Returns the innermost frame of the user's own, or failing that the outermost.
static const RkFrame *find_place(const RkPythonTask *task)
{
    const RkFrame *place = rk_frames_at(task->frames, 0);
    RK_FOREACH_VALUE (const RkFrame, frame, task->frames) {
        place = rk_frame_is_python_library(frame) ? place : frame;
    }
    return place;
}

static void add_tasks(const RkPython *python, RkTaskList *list)
{
    list->is_cut = python->has_more_tasks;
    RK_FOREACH_VALUE (const RkPythonTask, task, python->tasks) {
        if (task->frames->len == 0) {
            continue;
        }
        const RkFrame *place = find_place(task);
        bool has_callee = place < rk_frames_at(task->frames, task->frames->len - 1);
        *(RkListedTask *)rk_schema_list_add(&rk_listed_task_schema, &list->tasks) =
            (RkListedTask){task->name, task->state, task->awaited, rk_place_from_frame(place),
                           has_callee ? place[1].function : NULL};
    }
}

void rk_python_tasks_list(const RkInferior *inferior, RkAnswers *answers)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_read_interpreter(inferior);
    RkTaskList list = {0};
    if (stack.python) {
        rk_python_capture_tasks(stack.python);
        add_tasks(stack.python, &list);
    }
    rk_inferior_reply(inferior, answers, &rk_task_list_schema, &list);
    rk_schema_clear(&rk_task_list_schema, &list);
}
