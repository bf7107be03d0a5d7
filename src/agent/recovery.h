/* recovery.h: tells whether something has run in the place of what failed last: a launcher's
 * restart, a script's next job, or the next program of the failed rank's wrapper. */
#pragma once

#include "agent/roster.h"

typedef struct {
    const char *job; /* The failed one's id, interned. NULL if none has failed. */
    int64_t failed_us;
    bool is_parallel;
    pid_t root;   /* Of the failed rank; 0 if that is on another host. */
    bool had_mpi; /* The failed process had called MPI_Init. */
    bool has_successor;
} RkRecovery;

/** Returns the state just after @process has failed. */
RkRecovery rk_recovery_after(const RkWatched *process);

/** The same for the parallel job @id, whose failure was on another host. */
RkRecovery rk_recovery_after_remote(const char *id);

/** Looks for a successor. Call it before the roster forgets the processes that have ended. */
void rk_recovery_update(RkRecovery *recovery, const RkRoster *roster);
