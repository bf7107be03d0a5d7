/* reaped.h: the children that a process has waited for and that ended badly. The preload library
 * keeps them in a variable, which is read only when the job's stacks are. Plain C. */
#pragma once

#include <stdint.h>

#define RK_REAPED_SYMBOL "rk_reaped_children"
#define RK_REAPED_KEPT 16

/** Python's multiprocessing starts its workers and its fork server with a command that has this. */
#define RK_PYTHON_WORKER_COMMAND "from multiprocessing."

typedef struct {
    int32_t parent; /* A child of fork() inherits entries that are not its own. */
    int32_t pid;
    int32_t status;  /* As wait() gives it. */
    int64_t time_ns; /* CLOCK_REALTIME_COARSE, by which files get their times. */
} RkReapedChild;

typedef struct {
    uint32_t count; /* All so far, also those that the ring has lost. */
    RkReapedChild ring[RK_REAPED_KEPT];
} RkReapedChildren;
