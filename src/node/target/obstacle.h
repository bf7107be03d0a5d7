/* obstacle.h: why a process cannot be read, and what to do about it. */
#pragma once

#include "common/model/unreached.h"
#include "node/target/proc.h"

/** All zero where nothing is in the way. */
typedef struct {
    RkUnreachedCause cause;
    const char *reason; /* Interned. */
} RkObstacle;

/** Returns what @pid's state alone rules out. @stat is NULL if the process is gone. */
RkObstacle rk_obstacle_from_state(pid_t pid, const RkProcStat *stat);

/** Names the program that traces thread @tid of @pid, if one does. */
RkObstacle rk_obstacle_from_tracer(pid_t pid, pid_t tid);

/** Explains why the kernel refused to let us read or trace @pid. */
RkObstacle rk_obstacle_from_refusal(pid_t pid);

/** Explains a process that rk_find_locked_processes() has named. */
RkObstacle rk_obstacle_from_lock(pid_t pid);

/** Explains why thread @tid of @pid did not stop within @waited_us. */
RkObstacle rk_obstacle_from_delay(pid_t pid, pid_t tid, int64_t waited_us);
