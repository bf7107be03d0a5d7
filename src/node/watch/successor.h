/* successor.h: tells whether something has run in the place of what failed last: a launcher's
 * restart, a script's next job, or the next program of the failed rank's wrapper. */
#pragma once

#include "node/watch/process_table.h"

typedef struct {
    const char *job; /* The failed one's id, interned. NULL if none has failed. */
    int64_t failed_us;
    bool is_parallel;
    pid_t root;   /* Of the failed rank; 0 if that is on another host. */
    bool had_mpi; /* The failed process had called MPI_Init. */
    bool is_found;
} RkSuccessorSearch;

/** Returns the state just after @process has failed. */
RkSuccessorSearch rk_successor_search_after(const RkWatched *process);

/** The same for the parallel job @id, whose failure was on another host. */
RkSuccessorSearch rk_successor_search_after_remote(const char *id);

/**
 * Looks for a successor. Call it before the process table forgets the processes that have ended.
 */
void rk_successor_search_update(RkSuccessorSearch *search, const RkProcessTable *process_table);
