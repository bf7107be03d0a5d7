/* first_failure.h: decides which process's end is a job's first failure, and records the job at
 * that moment. */
#pragma once

#include "node/watch/job_reader.h"

/** A program that failed under a script. That is reported only if the script then gives up. */
typedef struct {
    RkReport *report; /* NULL if there is none. */
    char *job;
    pid_t script;
    int status;
    bool needs_status; /* It counts only if the launch ends with @status. */
} RkPendingFailure;

typedef struct {
    RkJobReader *job_reader;
    RkPendingFailure pending;
    int64_t oom_kills[2]; /* At the last two ticks, the older first. */
    bool has_reported;
} RkFirstFailure;

void rk_first_failure_init(RkFirstFailure *first_failure, RkJobReader *job_reader);
void rk_first_failure_clear(RkFirstFailure *first_failure);

/** Call about twice a second, so that an OOM kill can be told from an old one. */
void rk_first_failure_tick(RkFirstFailure *first_failure);

/**
 * Examines the job reader's dying process. Returns NULL if there is nothing to report. After the
 * job's first failure, a report has only the failure, marked as later.
 */
RkReport *rk_first_failure_examine(RkFirstFailure *first_failure);

/** Returns the report on @job, which has not failed, and is being ended for @failure's reason. */
RkReport *rk_first_failure_examine_termination(RkFirstFailure *first_failure, RkWatchedJob *job,
                                               RkFailure failure);

/** Returns the report of the pending failure if that explains the launch's @status, or NULL. */
RkReport *rk_first_failure_conclude(RkFirstFailure *first_failure, int status);
