/* task_state.h: what one of asyncio's tasks is doing. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_TASK_NONE, /* It is no task. */
    RK_TASK_WAITING,
    RK_TASK_READY, /* It goes on when its event loop comes to it. */
    RK_TASK_RUNNING,
    RK_TASK_NOT_STARTED,
} RkTaskState;

/** It is open. */
extern const RkEnum rk_task_state_enum;
