/* python_tasks.h: finds asyncio's unfinished tasks in a CPython's memory. */
#pragma once

#include "common/model/task_state.h"
#include "node/runtimes/python_heap.h"

typedef struct {
    const char *name; /* Interned. */
    RkTaskState state;
    const char *awaited; /* The name of the task that it awaits, or NULL. Interned. */
    GArray *addresses;   /* uint64_t: the frames of its coroutine and of what that awaits. */
    GArray *frames;      /* Those as RkFrames, for the caller to fill in. */
} RkPythonTask;

/**
 * Returns the RkPythonTasks, ordered by name. @modules is sys.modules, and @states has the uint64_t
 * address of each thread's state. Sets @are_too_many if some are left out.
 */
GArray *rk_python_find_tasks(RkHeap *heap, uint64_t modules, const GArray *states,
                             bool *are_too_many);
