/* chain_causes.h: the causes that the chains inside ranks show. */
#pragma once

#include "front_end/verdict/cause_finders.h"

/** The facts of RK_CAUSE_DEAD_WORKER. */
typedef struct {
    RkRankSet *ranks;
    const char *program, *signal; /* These are the child's, as RkDeadChild has them. */
    int32_t status;
    const char *file;
    uint32_t line;
} RkDeadWorkerCause;

/** The facts of RK_CAUSE_LOCK_HELD, for a lock among threads or on a file. */
typedef struct {
    RkWaitKind lock;
    RkRankSet *ranks;   /* That hold it. Empty if a process outside the job does. */
    RkRankSet *waiting; /* That wait for it. */
    const char *call;   /* The MPI call that its holder is in, or NULL. */
    const char *path;
    const char *outsider;
    int32_t outsider_pid;
} RkHeldLockCause;

extern const RkSchema rk_dead_worker_cause_schema, rk_held_lock_cause_schema;

RkCause *rk_find_dead_worker(const RkCauseSearch *search);

/**
 * Returns the cause if @report's uncaught exception is one by which a pool says that a worker has
 * died, and sets @dead to that worker; else NULL.
 */
RkCause *rk_find_worker_behind_exception(const RkReport *report, const RkDeadChild **dead);

/** Finds a culprit whose own threads hold it up, so that it has not skipped the calls it lacks. */
RkCause *rk_find_thread_deadlock(const RkCauseSearch *search);

/** Finds a file lock that a rank waits for. */
RkCause *rk_find_held_file_lock(const RkCauseSearch *search);

/** Finds a rank in a cycle that waits in MPI with a lock held, which another of its threads needs.
 */
RkCause *rk_find_lock_held_in_mpi(const RkCauseSearch *search);
