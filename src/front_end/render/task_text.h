/* task_text.h: the words for what one of asyncio's tasks is doing. */
#pragma once

#include "common/model/task_state.h"

/** Returns a phrase such as "awaits Task-3", interned; NULL if it only waits where it stands. */
const char *rk_task_describe_state(RkTaskState state, const char *awaited);
