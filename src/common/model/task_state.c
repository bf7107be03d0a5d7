#include "common/model/task_state.h"

const RkEnum rk_task_state_enum = RK_OPEN_ENUM(
    TaskState, [RK_TASK_NONE] = "", [RK_TASK_WAITING] = "waiting", [RK_TASK_READY] = "ready",
    [RK_TASK_RUNNING] = "running", [RK_TASK_NOT_STARTED] = "not-started");
