/* tasks.h: gives the order of a task to code that the runtime starts in another way. */
#pragma once

#include <stdint.h>

/**
 * Makes a child of the current task. @dependences are in the runtime's form, or NULL.
 * Returns NULL if there is no memory.
 */
void *rk_task_prepare(void (*body)(void *data), const uintptr_t *dependences);

/** Calls the body of @task with @data, and frees @task. */
void rk_task_run(void *task, void *data);
